"""The tables made for one subject: dissatisfaction, role-play, text, and pairs of turns."""

import json
from collections.abc import Iterator
from math import exp
from typing import Any

import numpy as np
from scipy.stats import norm
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from accounts.models import Project
from annotation.labelling.batches.creation import create_batch
from annotation.models import Label
from annotation.reports.analyses.role_play_scores import DIMENSIONS
from annotation.reports.document import Table
from annotation.reports.services import Spec, build_report
from bench.calibration.crowds import Seats, cut, seat_raters
from bench.calibration.storing import Dice, Outcome, cells_of, covers, store_batch, store_chats
from common.bulk import insert_rows
from datasets.models import Conversation, Dataset, Turn

LENIENCY = 0.05


def _dataset(project: Project) -> Dataset:
    return Dataset.objects.create(project=project, name="Chats", masking="off")


def _intervals(kind: str, table: Table, truth: float) -> Iterator[Outcome]:
    for cell in (cell for row in table.rows for cell in row.cells if cell.value is not None):
        yield kind, "interval", covers(cell, truth)


def _rejects(kind: str, table: Table, title: str) -> Outcome:
    p = cells_of(table, title)[[column.title for column in table.columns].index("Clustered p")].value
    return kind, "test", None if p is None else float(p) < 0.05


CATEGORIES, OCCURS = "abcd", 0.35
THEMES = {"repeat": 0.2, "specify": 0.5, "correct": 0.3}
TEN_POINTS = [0.1] * 10


def _dissatisfaction_questions(copy: int) -> dict[str, dict[str, Any]]:
    def part(key: str, **fields: Any) -> dict[str, Any]:
        return {"key": f"{key}{copy}", "title": key, "type": "scale", "min": 1, "max": 10, **fields}

    when = {"question": f"bad{copy}", "is": [True]}
    choices = [{"key": key, "name": key} for key in THEMES]
    theme = {"key": f"theme{copy}", "title": "Theme", "type": "choice", "choices": choices}
    return {
        f"bad{copy}": {"type": "boolean"},
        f"scores{copy}": {"type": "scores", "when": when, "questions": [part(k, min=0) for k in CATEGORIES]},
        f"overall{copy}": {"type": "scale", "min": 1, "max": 10, "when": when},
        f"tactics{copy}": {"type": "group", "when": when, "questions": [theme, part("effect")]},
    }


def _answer_dissatisfaction(seats: Seats, dice: Dice, copy: int) -> None:
    """Raters see the same faults, and differ on whether a reply is bad, how bad, and what mended it."""
    lenient = seats.leniency(dice, LENIENCY)

    def rated(chances: list[float]) -> Any:
        return cut(lenient(seats.normals(dice, noise=0.2)), chances)

    occurs = np.array([cut(seats.normals(dice), (1 - OCCURS, OCCURS)) for _key in CATEGORIES])
    is_bad = (rated([0.3, 0.7]) == 1) & occurs.any(axis=0)
    seats.label(f"bad{copy}", is_bad)
    for key, has_it in zip(CATEGORIES, occurs, strict=True):
        seats.label(f"{key}{copy}", has_it * (1 + rated(TEN_POINTS)), is_bad)
    seats.label(f"overall{copy}", 1 + rated(TEN_POINTS), is_bad)
    themes = np.array([*THEMES])[cut(seats.normals(dice), [*THEMES.values()])]
    entries = zip(themes.tolist(), (1 + rated(TEN_POINTS)).tolist(), strict=True)
    texts = np.array([json.dumps([{f"theme{copy}": theme, f"effect{copy}": n}]) for theme, n in entries])
    columns = (seats.annotation, seats.turn, np.full(len(texts), f"tactics{copy}"), texts)
    rows = zip(*(column[is_bad].tolist() for column in columns), strict=True)
    insert_rows(Label, ("annotation_id", "turn", "question", "value"), rows)


def dissatisfaction(project: Project, dice: Dice, copies: int) -> Iterator[Outcome]:
    """Consensus of 2 raters on 30 people's chats of 4 replies against 60's. Nothing differs."""
    # A consensus of many questions at once is slow to read.
    for done in range(0, copies, 3):
        yield from _dissatisfaction(Project.objects.create(name=project.name), dice, min(3, copies - done))


def _dissatisfaction(project: Project, dice: Dice, copies: int) -> Iterator[Outcome]:
    dataset = _dataset(project)
    people = [
        {"id": f"p{n}", "answers": [{"question": "knowledge_level", "value": (2, 6)[n % 2]}]}
        for n in range(90)
    ]
    store_chats(
        dataset, [(4, {"meta": {"arm": "AB"[n >= 30]}, "contributor": p}) for n, p in enumerate(people)]
    )
    questions = {key: each for n in range(copies) for key, each in _dissatisfaction_questions(n).items()}
    batch = store_batch(dataset, dice, questions, raters=2)
    seats = seat_raters(batch, dice, (1, 3, 5, 7))
    for copy in range(copies):
        _answer_dissatisfaction(seats, dice, copy)
    tables = build_report(Spec(batch, "consensus", "meta.arm")).tables
    for key in (f"scores{copy}" for copy in range(copies)):
        yield from _intervals("frequency", tables[f"{key}-frequency"], OCCURS / (1 - (1 - OCCURS) ** 4))
        yield from _intervals("together", tables[f"{key}-together"], OCCURS)
        for name in ("severity", "knowledge-severity"):
            yield from _intervals("severity", tables[f"{key}-{name}"], 5.5)
        for name in ("tactic-effectiveness", "category-effectiveness", "knowledge-effectiveness"):
            yield from _intervals("effect", tables[f"{key}-{name}"], 5.5)
        yield from _intervals("knowledge", tables[f"{key}-knowledge-category"], 1 / len(CATEGORIES))
        for row in (*tables[f"{key}-tactic-use"].rows, *tables[f"{key}-knowledge-tactic"].rows):
            yield from (("tactics", "interval", covers(cell, THEMES[row.title])) for cell in row.cells)
        for kind, name, title in (
            ("frequency", "category", "Category by arm"),
            ("severity", "category", "Severity by category"),
            ("tactics", "tactic", "Tactic by arm"),
            ("together", "tactic", "Tactic by category"),
            ("effect", "tactic", "Effectiveness by tactic"),
        ):
            yield _rejects(kind, tables[f"{key}-{name}-tests"], title)
        tests = tables[f"{key}-knowledge-tests"]
        yield from (_rejects("knowledge", tests, row.title) for row in tests.rows)


MODELS = {"a": 15, "b": 25, "c": 50}
CHARACTERS = ("Mira", "Odo", "Pell", "Rune", "Sade")
POINTS = np.arange(1, 6)
# A dimension's ratings differ, so that a mean of only some of them is wrong.
RATINGS = ((0.05, 0.1, 0.15, 0.3, 0.4), (0.2, 0.3, 0.25, 0.15, 0.1), (0.1, 0.2, 0.4, 0.2, 0.1))


def role_play(project: Project, dice: Dice, copies: int) -> Iterator[Outcome]:
    """Three equal models. On a third of one's chats, each dimension has only its first rating."""
    dataset = _dataset(project)
    models = np.repeat([*MODELS], [*MODELS.values()])
    cast = [{"model": model, "character": CHARACTERS[n % 5]} for n, model in enumerate(models.tolist())]
    store_chats(dataset, [(1, {"meta": meta}) for meta in cast])
    batch = create_batch(dataset=dataset, name="Study", scheme="character", raters=2, actor=None)
    seats = seat_raters(batch, dice, [None])
    batch.annotations.update(scheme="character")
    is_whole = (models[seats.chat] != "c") | (seats.chat % 3 > 0)
    dimensions = {
        title: [key for key in keys if key not in ("persona_consistency", "engagement")]
        for title, keys in DIMENSIONS.items()
    }
    # A dimension's keys are fixed, so each copy takes a report of its own.
    for _copy in range(copies):
        Label.objects.filter(annotation__batch=batch).delete()
        truths = {}
        for title, keys in dimensions.items():
            shared = seats.leniency(dice, 2 * LENIENCY)(seats.normals(dice, noise=0.2))
            for at, key in enumerate(keys):
                normals = 0.5**0.5 * (shared + seats.normals(dice, noise=0.3))
                seats.label(key, POINTS[cut(normals, RATINGS[at % 3])], is_whole if at else None)
            truths[title] = float(np.mean([POINTS @ RATINGS[at % 3] for at in range(len(keys))]))
        tables = build_report(Spec(batch, "workers")).tables
        for division in ("model", "character"):
            card = tables[f"role-play-scorecard-by-{division}"]
            for at, (title, truth) in enumerate(truths.items()):
                yield from ((division, "interval", covers(row.cells[at], truth)) for row in card.rows)
                yield _rejects(division, tables["role-play-tests"], f"{title} by {division}")


MOODS = {"It was a good day": 0.5, "It was a bad day": 0.2, "It was the same day": 0.3}
# Words with no sentiment.
ENGLISH = "the of and to in that it with as for was on are by this from at which an there their or when"
GERMAN = "und der die das nicht ist auch mit sich für"
LENGTH, SKEW, ASKS = 2.5, 1, 0.3


def text(project: Project, dice: Dice, copies: int, chats: int = 30) -> Iterator[Outcome]:
    """A group is 30 English chats of 4 replies, and 6 German ones that sentiment has to leave out."""
    scores = [SentimentIntensityAnalyzer().polarity_scores(each)["compound"] for each in MOODS]
    for copy in range(copies):
        dataset = Dataset.objects.create(project=project, name=f"Chats {copy}", masking="off")
        made = Conversation.objects.bulk_create(
            Conversation(dataset=dataset, name=f"c{n}", fingerprint=f"f{n}", is_ready=True, turn_count=8)
            for n in range(chats + 6)
        )
        Turn.objects.bulk_create(
            Turn(conversation=chat, index=at, role=("user", "assistant")[at % 2], text=said)
            for number, chat in enumerate(made)
            for at, said in enumerate(_turns(dice, is_english=number < chats))
        )
        tables = build_report(Spec(dataset, "imported")).tables
        # Rounding up adds half a word.
        yield from _intervals("words", tables["corpus-words"], 5.5 + exp(LENGTH + SKEW**2 / 2))
        yield from _intervals("questions", tables["corpus-questions"], ASKS)
        yield from _intervals(
            "sentiment", tables["corpus-sentiment"], float(np.dot(scores, [*MOODS.values()]))
        )


def _turns(dice: Dice, *, is_english: bool) -> Iterator[str]:
    own = np.tile(dice.normal(size=(2, 3)), (4, 1))
    for mood, length, asks in 0.3**0.5 * own + 0.7**0.5 * dice.normal(size=(8, 3)):
        opening = [*MOODS][int(cut(mood, [*MOODS.values()]))] if is_english else "Die Antwort war die beste"
        fillers = (ENGLISH if is_english else GERMAN).split()
        rest = dice.choice(fillers, int(np.ceil(exp(LENGTH + SKEW * length))))
        yield " ".join([opening, *rest]) + ("?" if norm.cdf(asks) < ASKS else ".")


VOCABULARIES = (20, 60, 200)


def variety(project: Project, dice: Dice, copies: int) -> Iterator[Outcome]:
    """30 chats, in which each side draws 40 to 160 words from a vocabulary of its own size."""
    truth = float(np.mean([size * (1 - (1 - 1 / size) ** 50) / 50 for size in VOCABULARIES]))
    for copy in range(copies):
        dataset = Dataset.objects.create(project=project, name=f"Chats {copy}", masking="off")
        turns = list(Turn.objects.filter(conversation__in=store_chats(dataset, [(1, {})] * 30)))
        for turn in turns:
            words = dice.integers(dice.choice(VOCABULARIES), size=dice.integers(40, 161))
            turn.text = " ".join(f"w{word}" for word in words)
        Turn.objects.bulk_update(turns, ["text"])
        yield from _intervals(
            "variety", build_report(Spec(dataset, "imported")).tables["corpus-variety"], truth
        )


# How often a reply is a yes, after a prompt that is a no and a yes.
FOLLOWS = (0.2, 0.6)


def pairs(project: Project, dice: Dice, copies: int) -> Iterator[Outcome]:
    """Two raters on 60 chats of 4 exchanges. A report pairs only a few questions, so each copy takes one."""
    dataset = _dataset(project)
    store_chats(dataset, [(4, {})] * 60)
    questions = {"prompt": {"type": "boolean", "about": "user"}, "reply": {"type": "boolean"}}
    batch = store_batch(dataset, dice, questions, raters=2)
    seats = seat_raters(batch, dice, (1, 3, 5, 7))
    for _copy in range(copies):
        Label.objects.filter(annotation__batch=batch).delete()
        prompt = cut(seats.normals(dice, noise=0.2), (0.7, 0.3))
        chance = norm.cdf(seats.leniency(dice, LENIENCY)(seats.normals(dice, noise=0.2)))
        seats.label("prompt", prompt == 1, offset=-1)
        seats.label("reply", chance < np.array(FOLLOWS)[prompt])
        table = build_report(Spec(batch, "workers")).tables["follows1-prompt-reply"]
        column = [each.title for each in table.columns].index("Yes")
        for title, truth in zip(("No", "Yes"), FOLLOWS, strict=True):
            yield "follows", "interval", covers(cells_of(table, title)[column], truth)
