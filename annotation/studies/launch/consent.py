"""A consent text to start from, and who answered which version."""

import re

from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from annotation.models.collections import Collection
from annotation.models.studies import Consent, ConsentText, Study


def starter_text() -> str:
    return _(
        "## What this study is\n\n"
        "[[Your name and institution]] invites you to take part in research on conversations between "
        "people and AI. You will read conversations and answer questions about them. "
        "You must be 18 or older.\n\n"
        "## What you may read\n\n"
        "The conversations may be rude, sexual or upsetting. You can skip any of them. They are private: "
        "do not copy or share them, or paste them into other tools. If one shows who somebody is, "
        "please flag it.\n\n"
        "## What we record\n\n"
        "We record your answers, the time that you spend, and whether text was pasted. We keep the id "
        "that you arrived with, to pay you and to let you resume. Your answers may be published under "
        "a pseudonym, without that id. We keep the records for [[how long]].\n\n"
        "## Your choice\n\n"
        "Taking part is voluntary. You can decline now, or withdraw at any time without giving a reason. "
        "If you withdraw, your answers are not used. What is already published cannot be recalled.\n\n"
        "## Questions\n\n"
        "Write to [[contact address]]. This study was reviewed by [[ethics board and reference]]."
    )


def starter_text_for_collecting(collection: Collection) -> str:
    return _(
        "## What this study is\n\n"
        "[[Your name and institution]] invites you to give conversations to research. %(task)s "
        "You must be 18 or older.\n\n"
        "## Your privacy\n\n"
        "Please leave out anything that shows who you or other people are. Software masks personal details, "
        "but it can miss some. Only the team's privacy reviewers can see the text under those masks.\n\n"
        "## What we record, and who sees it\n\n"
        "We record the conversations, your answers and the time that you spend. The research team and the "
        "people who label for it will read the masked conversations, which may be published under a "
        "pseudonym: [[where, and under which licence]]. We keep the id that you arrived with, to pay you "
        "and to let you resume, and never publish it. We keep the records for [[how long]].\n\n"
        "## Your choice\n\n"
        "Taking part is voluntary. You can decline now, or withdraw at any time without giving a reason, "
        "by the private link at the foot of each page. Your conversations are then erased, and you keep "
        "your pay. Copies that others have already downloaded cannot be recalled.\n\n"
        "## Questions\n\n"
        "Write to [[contact address]]. This study was reviewed by [[ethics board and reference]]."
    ) % {"task": collection.task}


def blanks_in(text: str) -> list[str]:
    """The [[placeholders]] that the lead has yet to fill in."""
    return re.findall(r"\[\[[^\[\]]{1,200}\]\]", text)


def versions_of(study: Study) -> QuerySet[ConsentText]:
    return study.batch.consent_texts.order_by("-version").annotate(
        given=Count("consents", filter=Q(consents__is_given=True)),
        declined=Count("consents", filter=Q(consents__is_given=False)),
        withdrawn=Count("consents__withdrawn_at"),
    )


def records_of(study: Study) -> QuerySet[Consent]:
    records = Consent.objects.filter(participation__study=study)
    return records.select_related("text", "participation__enrolment__annotator").order_by("pk")
