"""Attention checks, their places in a worker's items, and their results. None needs knowledge or memory."""

import random
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts import audit
from annotation.labelling.assignments.task import AnnotationTask
from annotation.models.assignments import Assignment
from annotation.models.checks import AttentionCheck
from annotation.models.studies import Outcome, Participation, Study
from annotation.studies.flow import transitions

INSTRUCTION, NONSENSE = "instruction", "nonsense"


@dataclass(frozen=True)
class Wording:
    kind: str
    prompt: str
    choices: list[str]
    accepted: list[str]


def _instructions() -> list[tuple[str, list[str]]]:
    amounts = [_("Not at all"), _("A little"), _("Quite"), _("Very")]
    lengths = [_("Too short"), _("About right"), _("Too long"), _("Hard to say")]
    tones = [_("Warm"), _("Formal"), _("Playful"), _("Blunt")]
    times = [_("Never"), _("Once"), _("Twice"), _("Often")]
    return [
        (_("How polite is this conversation? To show that you are reading, choose “%(answer)s”."), amounts),
        (_("This is an attention check. Choose “%(answer)s”, whatever you think of the length."), lengths),
        (
            _("What is the tone here? Ignore the conversation for this question and choose “%(answer)s”."),
            tones,
        ),
        (_("How often does the topic change? This checks your attention: choose “%(answer)s”."), times),
        (_("Please choose “%(answer)s” for this question, so that we know you have read it."), tones),
        (_("How easy is this to follow? Whatever your view, answer “%(answer)s” here."), amounts),
    ]


def _nonsense() -> list[str]:
    """False for everybody."""
    return [
        _("I walk to the Moon and back every morning."),
        _("I have never in my life read a single word."),
        _("I was born more than three hundred years ago."),
        _("I eat a whole bicycle for lunch every day."),
        _("I have met every person who is alive today."),
        _("I hold my breath for a month at a time."),
    ]


def draw(seed: str, number: int) -> Wording:
    """Check `number`, from 1. The kinds alternate, and none repeats until its half of the bank is used up."""
    order = random.Random(seed)
    instructions, statements = _instructions(), _nonsense()
    order.shuffle(instructions)
    order.shuffle(statements)
    index = (number - 1) // 2
    if (number + order.randrange(2)) % 2:
        prompt, choices = instructions[index % len(instructions)]
        answer = random.Random(f"{seed} {number}").choice(choices)
        return Wording(INSTRUCTION, prompt % {"answer": answer}, choices, [answer])
    scale = [_("Strongly disagree"), _("Disagree"), _("Agree"), _("Strongly agree")]
    prompt = _("Do you agree? “%(statement)s”") % {"statement": statements[index % len(statements)]}
    return Wording(NONSENSE, prompt, scale, scale[:2])


# Where a submission has no quota to share out.
TURNS_A_CHECK = 30
EARLIEST, LATEST = 0.25, 0.75


def key_of(check: AttentionCheck) -> str:
    """No scheme's key begins with @."""
    return f"@{check.number}"


def choices_of(check: AttentionCheck) -> dict[str, str]:
    return {f"c{index}": words for index, words in enumerate(check.choices)}


def due_turns(seed: str, count: int, quota: int | None) -> list[int]:
    """Each check's place among a submission's turns: somewhere in the middle half of its equal share."""
    share, chance = _share(count, quota), random.Random(seed)
    return [int((index + chance.uniform(EARLIEST, LATEST)) * share) for index in range(count)]


def checks_within(turns: int, count: int, quota: int | None) -> int:
    """How many every worker meets in that many turns."""
    return sum(int((index + LATEST) * _share(count, quota)) < turns for index in range(count))


def _share(count: int, quota: int | None) -> float:
    return quota / count if quota else TURNS_A_CHECK


@transaction.atomic
def place_checks(task: AnnotationTask, participation: Participation, study: Study) -> list[AttentionCheck]:
    """Those that are due in the held item. One that was left on a skipped or lapsed item moves here."""
    assignment = task.assignment
    transitions.lock(participation)
    places = [turn for turn in task.questions if turn is None or turn >= assignment.locked_turns]
    if participation.outcome or participation.ended_at or not places:
        return []
    made = {check.number: check for check in participation.checks.all()}
    seed = salted_hmac("attention checks", str(participation.pk), algorithm="sha256").hexdigest()
    for number, due in enumerate(due_turns(seed, study.attention_checks, participation.quota), 1):
        offset, check = due - participation.turns_done, made.get(number)
        if offset >= len(task.asked_turns):
            break
        if check is None:
            wording = vars(draw(seed, number))
            check = made[number] = AttentionCheck(participation=participation, number=number, **wording)
        if check.is_passed is None and check.assignment_id != assignment.pk:
            wanted = task.asked_turns.start + offset
            check.turn = next((turn for turn in places if turn is None or turn >= wanted), places[-1])
            check.assignment = assignment
            check.save()
    return [
        check for check in made.values() if check.assignment_id == assignment.pk and check.is_passed is None
    ]


def open_checks(assignment: Assignment) -> list[AttentionCheck]:
    """Once a participation has ended, its checks are neither asked nor judged."""
    checks = assignment.checks.filter(is_passed=None, participation__outcome="", participation__ended_at=None)
    return list(checks.order_by("number"))


def judge_checks(answers: dict[AttentionCheck, str], participation: Participation, study: Study) -> None:
    """In the transaction of an item's first submit, with the worker locked."""
    for check, answer in answers.items():
        check.answer, check.is_passed, check.answered_at = answer, answer in check.accepted, timezone.now()
        check.save(update_fields=["answer", "is_passed", "answered_at"])
    if not all(check.is_passed for check in answers):
        _count_failures(participation, study)


def _count_failures(participation: Participation, study: Study) -> None:
    participation.failed_checks = participation.checks.filter(is_passed=False).count()
    participation.save(update_fields=["failed_checks"])
    if 0 < study.failures_to_stop <= participation.failed_checks:
        transitions.end(participation, Outcome.FAILED_CHECKS)
        audit.record(
            "participation.failed_checks",
            project=study.batch.project,
            actor=None,
            target=participation.enrolment.annotator,
            participation=participation.pk,
            failures=participation.failed_checks,
        )
