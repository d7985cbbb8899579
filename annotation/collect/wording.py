"""What leads and participants are told about each way."""

from django.utils.translation import gettext as _

from annotation.collect.models import Way


def summary_of(way: str) -> str:
    """For a lead who is choosing."""
    summaries: dict[str, str] = {
        Way.DONATION: _("People bring chats that they have had, mask them, and report what went wrong."),
        Way.CHAT: _("People chat with a model, in conditions that you write. It needs a model's endpoint."),
        Way.PAIRS: _("Two people are paired, play a private persona each, and rate one another."),
    }
    return summaries[way]


def task_of(way: str) -> str:
    """For a participant, who must not learn of the conditions."""
    tasks: dict[str, str] = {
        Way.DONATION: _(
            "You will choose chats that you have had with an AI, hide what you wish in them, "
            "and answer questions about them."
        ),
        Way.CHAT: _("You will chat with an AI model. What you write is sent to the service that runs it."),
        Way.PAIRS: _(
            "You will chat with another participant, each playing a made-up person. "
            "They read what you write as you send it."
        ),
    }
    return tasks[way]


def starter_consent(way: str) -> str:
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
    ) % {"task": task_of(way)}
