"""Making, changing, copying and removing a batch's study, and growing its pilot."""

import copy
import secrets
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.labelling.batches.pilot import grow_pilot
from annotation.models.batches import Batch
from annotation.models.collections import collection_of, is_collection
from annotation.models.studies import ConsentText, Outcome, Platform, Study
from annotation.studies.checks.survey import check_survey
from annotation.studies.launch.estimate import StudyEstimate, estimate_of
from annotation.studies.launch.pace import Pace, pace_of
from annotation.studies.launch.pay_terms import CORRECTIONS, PayChange, check_pay_change, correct_pay
from annotation.studies.launch.study_id import forget_syncs
from annotation.studies.launch.validation import MAX_CONSENT, BadStudy, Problems, check_change, check_study
from common.bounds import bounds
from common.refusal import Refusal

# No 0, O, 1, I or L: a code is sometimes typed by hand.
CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
CODE_LENGTH = 8
# Prolific's minimum and recommended hourly pay.
USUAL_HOURLY = {
    "USD": {"minimum_hourly": Decimal(8), "target_hourly": Decimal(12)},
    "GBP": {"minimum_hourly": Decimal(6), "target_hourly": Decimal(9)},
}
SETTINGS = tuple(
    field.name for field in Study._meta.concrete_fields if field.name not in ("batch", "consent")
)
# A new study on the platform has its own id, codes and places.
NOT_COPIED = ("platform_study_id", "requires_signed_link", "endings", "places")
FOR_LABELLING = ("has_practice", "pass_mark", "attention_checks", "quota_turns", "quota_minutes")


def new_code() -> str:
    return "".join(secrets.choice(CODE_LETTERS) for _place in range(CODE_LENGTH))


@transaction.atomic
def set_up_study(batch: Batch, *, actor: User | None, pay_change: str = "", **fields: Any) -> Study:
    """Makes the study or changes the given SETTINGS. `consent_text` is Markdown, or "" for no such step.

    `endings` may name some outcomes only, and a blank code is made up. Once workers have arrived, a new
    reward or currency needs a `PayChange`. Raises BadStudy.
    """
    text = fields.pop("consent_text", None)
    if unknown := sorted(set(fields) - set(SETTINGS)):
        raise BadStudy(dict.fromkeys(unknown, _("A study has no such setting.")))
    lock_batch(batch)
    before = Study.objects.filter(batch=batch).first()
    study = copy.deepcopy(before) or Study()
    study.batch = batch
    fields = _rates_in(fields.get("currency", "").upper(), study) | fields
    problems = _apply(study, fields) | check_study(study)
    if collection_of(before):
        words = _("A collection has no such step or quota.")
        problems |= {name: words for name in FOR_LABELLING if getattr(study, name)}
    if before:
        problems |= check_change(before, study) | check_pay_change(before, study, pay_change)
    if text is not None:
        text = text.replace("\r\n", "\n").strip()
        problems |= _check_consent(study, text)
    if problems:
        raise BadStudy(problems)
    if text is not None:
        study.consent = _version_of(study, text) if text else None
    study.save()
    if before and pay_change in CORRECTIONS:
        correct_pay(before, study, is_for_all=pay_change == PayChange.FOR_ALL, actor=actor)
    changed = [
        name for name in (*SETTINGS, "consent") if before and getattr(before, name) != getattr(study, name)
    ]
    if "platform_study_id" in changed:
        forget_syncs(study)
    if changed or not before:
        action = "study.changed" if before else "study.created"
        audit.record(action, project=batch.project, actor=actor, target=batch, batch=batch.pk, fields=changed)
    return study


def _rates_in(currency: str, study: Study) -> dict[str, Decimal]:
    """Rates that were left at the usual ones follow a change of currency."""
    old, new = USUAL_HOURLY.get(study.currency, {}), USUAL_HOURLY.get(currency, {})
    return {name: rate for name, rate in new.items() if getattr(study, name) == old.get(name)}


def _apply(study: Study, fields: dict[str, Any]) -> Problems:
    asked = fields.pop("endings", {})
    # Giving one kind of quota replaces the other.
    for given, other in (("quota_turns", "quota_minutes"), ("quota_minutes", "quota_turns")):
        if fields.get(given):
            fields.setdefault(other, None)
    for name, value in fields.items():
        setattr(study, name, value)
    study.currency = study.currency.upper()
    for name in ("reward", "minimum_hourly", "target_hourly", "fee_percent"):
        setattr(study, name, Decimal(str(getattr(study, name))))
    study.parameters = {role: name for role, name in study.parameters.items() if name}
    endings = dict(asked)
    for outcome in Outcome.values:
        ending = study.endings.get(outcome, {}) | asked.get(outcome, {})
        endings[outcome] = {"code": ending.get("code") or new_code(), "url": ending.get("url") or ""}
    study.endings = endings
    if fields.get("survey"):
        try:
            study.survey = check_survey(study.survey)
        except Refusal as refusal:
            return {"survey": str(refusal)}
    return {}


def _check_consent(study: Study, text: str) -> Problems:
    if len(text) > MAX_CONSENT:
        return {"consent_text": _("It may have at most %(most)s characters.") % {"most": f"{MAX_CONSENT:,}"}}
    if not text and study.consent_id and study.participations.exists():
        return {"consent_text": _("Workers have been asked for consent. You can reword it, but not drop it.")}
    return {}


def _version_of(study: Study, text: str) -> ConsentText:
    if study.consent and study.consent.text == text:
        return study.consent
    texts = study.batch.consent_texts
    return texts.create(version=(texts.aggregate(last=Max("version"))["last"] or 0) + 1, text=text)


def copy_study(batch: Batch, source: Study, *, actor: User | None) -> Study:
    if source.batch.project_id != batch.project_id or source.pk == batch.pk:
        raise Refusal(_("Choose another batch of this project to copy from."))
    fields = {name: getattr(source, name) for name in SETTINGS if name not in NOT_COPIED}
    if is_collection(batch) != is_collection(source.batch):
        raise Refusal(_("A collection and a labelling study cannot copy each other's settings."))
    if source.batch.scheme.key != batch.scheme.key:
        del fields["seconds_per_turn"]
    if source.platform != Platform.PROLIFIC:
        fields["requires_signed_link"] = False
    text = source.consent.text if source.consent else ""
    return set_up_study(batch, actor=actor, consent_text=text, **fields)


def _lock_for_removal(study: Study) -> None:
    lock_batch(study.batch)
    if collection_of(study):
        raise Refusal(_("A collection cannot do without its study. Delete its batch instead."))
    if study.participations.exists():
        raise Refusal(_("Workers have arrived, and their consent and pay are recorded here. It must stay."))


def remove_study(study: Study, *, actor: User | None) -> None:
    """The batch goes back to handing out work straight from its link."""
    batch = study.batch
    with transaction.atomic():
        _lock_for_removal(study)
    # Between the transactions, since a large batch grows in several of its own.
    if batch.pilot_end is not None:
        grow_pilot(batch, actor=actor)
    with transaction.atomic():
        _lock_for_removal(study)
        Study.objects.filter(pk=study.pk).delete()
        batch.consent_texts.all().delete()
        audit.record("study.removed", project=batch.project, actor=actor, target=batch, batch=batch.pk)


def _carried(study: Study, pace: Pace, carries_pace: bool) -> float:
    least, most = bounds(Study, "seconds_per_turn").values()
    is_carried = carries_pace and pace.source == "batch"
    return min(most, max(least, pace.seconds_per_turn)) if is_carried else study.seconds_per_turn


def estimate_grown(study: Study, *, pace: Pace | None = None, carries_pace: bool = True) -> StudyEstimate:
    """What `estimate_of` will give once `grow_study` has handed out the whole batch."""
    pace, grown = pace or pace_of(study), copy.copy(study)
    if study.batch.pilot_end is not None:
        grown.seconds_per_turn = _carried(study, pace, carries_pace)
    return estimate_of(grown, pace=pace, is_whole=True)


def grow_study(
    study: Study, conversations: int | None = None, *, carries_pace: bool = True, actor: User | None
) -> Study:
    """A quota in minutes follows the measured pace, and a limit on places rises to what is needed."""
    batch = study.batch
    grow_pilot(batch, conversations, actor=actor)
    pace = pace_of(study)
    if (seconds := _carried(study, pace, carries_pace)) != study.seconds_per_turn:
        study = set_up_study(batch, actor=actor, seconds_per_turn=seconds)
    if study.places and (needed := estimate_of(study, pace=pace).places) > study.places:
        study = set_up_study(batch, actor=actor, places=min(needed, bounds(Study, "places")["max_value"]))
    return study
