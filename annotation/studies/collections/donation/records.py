"""The records that a participant's chats become. What they hid in any chat is gone from all their answers."""

from collections.abc import Sequence
from typing import Any

from annotation.labelling.answers.free_text import change_answers, replace_texts, texts_in
from annotation.models.collections import DonatedChat, DonorProfile
from annotation.schemes.catalogue import scheme_of
from annotation.studies.collections.donation.redaction import Repeats, apply_hidings, typed_in
from datasets.importing.mask import take_out_secrets
from datasets.importing.single import mask_one
from datasets.masking import mask_texts
from datasets.masking.finder import Check
from datasets.policy import policy_of

# A run of digits in an id could be taken for a phone number and masked.
_LETTERS = str.maketrans("0123456789", "ghjkmnpqrs")


def masked_records(
    profile: DonorProfile, chats: Sequence[DonatedChat], *, is_first: bool, check: Check
) -> list[Any]:
    """Slow where the name model runs. `is_first`: they have given no chat before these."""
    batch = profile.participation.study.batch
    dataset, scheme = batch.dataset, scheme_of(batch.scheme)
    everywhere = [{"words": words} for words in dict.fromkeys(typed_in(chats) + profile.hidden_words)]
    hidden = [apply_hidings(chat.turns, chat.hidings + everywhere) for chat in chats]
    answers = [row.answers or [] for row in (profile, *chats)]

    written = [text for each in answers for text in texts_in(scheme, each)]
    phrases = {words for each in hidden for words in each.sought_in(written)}
    without = Repeats(profile, phrases, {sentence for each in hidden for sentence in each.sentences})
    answers = [change_answers(scheme, each, without) for each in answers]
    texts = [text for each in answers for text in texts_in(scheme, each)]
    known = sorted({words for chat in chats for words in chat.masked_words})
    masked = mask_texts(texts, mode=dataset.masking, policy=policy_of(dataset), known=known)
    about, *reports = (replace_texts(scheme, each, dict(zip(texts, masked, strict=True))) for each in answers)

    pseudonym = profile.participation.enrolment.annotator.pseudonym
    records: list[Any] = []
    for chat, shown, report in zip(chats, hidden, reports, strict=True):
        for tactic in (
            each for answer in report if answer["question"] == "tactics" for each in answer["value"]
        ):
            if tactic["tactic_type"] != "user_prompt":
                tactic["tactic_theme"] = "No_tactic"
        annotation = {
            "scheme": scheme.key,
            "scheme_version": scheme.version,
            "annotator": pseudonym,
            "source": "self_report",
            # As in Kim et al.'s data, a person's answers are labels once, or reports would count them again.
            "answers": report + (about if is_first and not records else []),
        }
        record: Any = {
            "id": f"donated-{chat.pk.hex[:12].translate(_LETTERS)}",
            "meta": {"brought_from": chat.source},
            "personas": [],
            "turns": shown.turns,
            "contributor": {
                "id": pseudonym,
                "answers": [{"question": each["question"], "value": each["value"]} for each in about],
            },
            "annotations": [annotation],
        }
        # As storing will, so that it finds nothing that they have not seen masked.
        records.append(mask_one(dataset, record, check))
        take_out_secrets(records[-1])
    return records
