"""Whether a scheme suits the conversations that a batch would take. A poor fit is warned of, not refused."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from annotation.schemes.engine import Question, Scheme
from datasets.models import Conversation, Turn


def fit_warnings(scheme: Scheme, conversations: QuerySet[Conversation], *, is_self_report: bool) -> list[str]:
    turns = Turn.objects.filter(conversation__in=conversations.values("pk"))
    # The others are asked only after one of these.
    opening = [question for question in scheme.questions if not question.when and question.type != "derived"]
    warnings = []
    if not any(_finds_a_place(question, turns) for question in opening):
        if all("alternatives" in question.all_needs for question in opening):
            cause = _("It needs turns with alternative replies.")
        else:
            cause = _("They lack the turns or personas that its questions are about.")
        warnings.append(f"{_('This scheme has nothing to ask on these conversations.')} {cause}")
    elif scheme.compares_replies and not turns.filter(role="assistant").exclude(alternatives=[]).exists():
        warnings.append(_("This scheme compares a turn's replies, and no turn here has more than one."))
    if scheme.key == "self-report" and not is_self_report:
        warnings.append(
            _(
                "This scheme is for people who had the chats. Tick “The workers had these chats themselves”, "
                "or their answers will be recorded as an observer's."
            )
        )
    return warnings


def _finds_a_place(question: Question, turns: QuerySet[Turn]) -> bool:
    if question.is_about_turns:
        turns = turns.filter(role__in=["user", "assistant"] if question.about == "turn" else [question.about])
    if "alternatives" in question.all_needs:
        turns = turns.filter(role="assistant").exclude(alternatives=[])
    if "persona_lines" in question.all_needs:
        turns = turns.exclude(conversation__personas=[])
    return turns.exists()
