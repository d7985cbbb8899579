"""The attention checks. None needs knowledge or memory: the question holds all that its answer takes."""

import random
from dataclasses import dataclass

from django.utils.translation import gettext as _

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
