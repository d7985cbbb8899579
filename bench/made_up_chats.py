"""Chats shaped like an assistant's. It imports nothing of Turnmark, so that another checkout can run it."""

import random
import re
from collections.abc import Iterator
from typing import Any

# In the patterns below, a word in capitals stands for one of its choices.
CHOICES = {
    "THING": "garden|recipe|budget|holiday|meeting|letter|bicycle|lesson|story|report|kitchen|contract|essay"
    "|timetable|spreadsheet|website|journey|interview|invoice|playlist|workshop|survey|backup|speech",
    "PART": "first draft|total cost|weakest part|deadline|order of the steps|main risk|opening|last section"
    "|size|layout|tone|weekly plan|list of changes|overall goal|level of detail|starting point",
    "DO": "check|shorten|plan|compare|rewrite|test|measure|explain|sort|update|simplify|review|split|save",
    "QUALITY": "clear|cheap|reliable|simple|flexible|realistic|tidy|quick|safe|useful|consistent|readable",
    "WHEN": "before you start|once a week|at the end|as early as you can|after each change|on the first day"
    "|when something goes wrong|if there is time|by Friday|every morning",
    "NAME": "Maria Okafor|Tom|Priya Nair|Jonas Weber|Aiko|Luis Herrera|Fatima|Grace Liu",
    "KEY": "price|count|score|total|size|age|rank|weight|level|hours",
    "NUMBER": "|".join(map(str, range(2, 200))),
}
QUESTIONS = (
    "How can I DO the PART of my THING so that it stays QUALITY?",
    "I have NUMBER days to DO a THING. What should I do about the PART?",
    "thanks, but can you DO the PART again and make it more QUALITY",
    "My THING isn't very QUALITY. Is it better to DO it WHEN?",
    "What's the difference between a QUALITY THING and a QUALITY one, if I only DO the PART?",
)
PERSONAL = "NAME asked me to DO the THING WHEN. Can you draft a note to send to teamNUMBER@example.org?"
SENTENCES = (
    "It helps to DO the PART WHEN, because a QUALITY THING is much easier to DO later.",
    "Most people DO the THING first and only then think about the PART.",
    "If the PART is not QUALITY enough, you can DO it WHEN and keep the rest of the THING.",
    "A QUALITY THING usually takes about NUMBER minutes, so don't DO the PART more than you need to.",
    "You could also DO the THING WHEN, which keeps the PART QUALITY.",
)
POINTS = (
    "**The PART**: DO it WHEN to keep the THING QUALITY.",
    "Try to DO the PART of the THING *WHEN*.",
    "Allow NUMBER minutes to DO the `KEY` of each THING.",
)
CODE = (
    "```python\ndef DO_KEY(rows, limit=NUMBER):\n    kept = [row for row in rows if row['KEY'] < limit]\n"
    "    # Keep the THING QUALITY.\n    return sorted(kept, key=lambda row: row['KEY'])[:NUMBER]\n```",
    "```sql\nSELECT KEY, COUNT(*) AS n\nFROM THING\nWHERE KEY > NUMBER\nGROUP BY 1\nORDER BY n DESC;\n```",
    "```js\nconst THING = items.filter((item) => item.KEY > NUMBER);\n"
    "for (const item of items) {\n  console.log(`${item.KEY} of NUMBER`);\n}\n```",
)
TABLE = "| Option | Minutes | Best for |\n|---|--:|---|" + "\n| A QUALITY THING | NUMBER | The PART |" * 3
_SLOT = re.compile("|".join(CHOICES))
_CHOICES = {slot: choices.split("|") for slot, choices in CHOICES.items()}


def _reply(dice: random.Random) -> str:
    """Half are plain prose. A quarter have a list, and the rest code, or headings and a table."""

    def prose(sentences: int) -> str:
        return " ".join(dice.sample(SENTENCES, sentences))

    def points(marker: str) -> str:
        return "\n".join(f"{marker.format(n + 1)} {dice.choice(POINTS)}" for n in range(dice.randint(3, 5)))

    kind = dice.random()
    if kind < 0.5:
        blocks = [prose(dice.randint(2, 3)) for _ in range(dice.randint(1, 2))]
    elif kind < 0.75:
        blocks = [prose(1), points(dice.choice(("-", "{}."))), prose(1)]
    elif kind < 0.9:
        blocks = [prose(1), dice.choice(CODE), "Change `KEY` to suit your THING. " + prose(1)]
    else:
        blocks = ["## Your THING", prose(1), "### What to DO", points("-"), TABLE]
    return "\n\n".join(blocks)


def chats(count: int, turns: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """About 15 words from the user and 75 from the assistant. Hardly any reply comes twice."""
    dice = random.Random(seed)

    def turn(index: int) -> dict[str, str]:
        if index % 2:
            role, pattern = "assistant", _reply(dice)
        else:
            role, pattern = "user", PERSONAL if dice.random() < 0.02 else dice.choice(QUESTIONS)
        return {"role": role, "text": _SLOT.sub(lambda slot: dice.choice(_CHOICES[slot[0]]), pattern)}

    for number in range(count):
        yield {"id": f"chat-{number}", "turns": [turn(index) for index in range(turns)]}
