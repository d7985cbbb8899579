"""Stores a simulated study, builds its report, and judges the figures against the truth."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from accounts.annotators import create_annotator
from accounts.models import Project
from annotation.models import Assignment, Enrolment, Gold, Item
from annotation.reports import sections
from annotation.reports.analyses import differences, role_play, shares
from annotation.reports.document import Cell, Table
from annotation.reports.services import Spec, build_report
from bench.calibration.designs import CLUSTER_SHARE, CROWD, DESIGNS, KINDS, Design
from bench.calibration.storing import (
    Dice,
    Outcome,
    Study,
    cells_of,
    covers,
    store_annotations,
    store_batch,
    store_chats,
    store_labels,
)
from datasets.models import Dataset

# The other sections would take half of the time.
_JUDGED = (role_play.analyse, shares.label_shares, differences.analyse)


def like_groups(design: Design, project: Project, dice: Dice, copies: int) -> Iterator[Outcome]:
    dataset = Dataset.objects.create(project=project, name="Chats", masking="off")
    clusters = [(group, *each) for group, members in enumerate(design.groups) for each in members]
    chats = [(number, *each) for number, each in enumerate(clusters) for _ in range(each[1])]
    ids = store_chats(
        dataset,
        [
            (
                replies,
                {"meta": {"arm": "ABCD"[group]}, "contributor": {"id": f"p{number}"} if count > 1 else None},
            )
            for number, group, count, replies in chats
        ],
        '[{"text": "Another"}]' if "wins" in design.kinds else "[]",
    )
    keys = {f"{kind}{copy}": kind for copy in range(copies) for kind in design.kinds}
    questions = {key: dict(KINDS[kind].fields) for key, kind in keys.items()}
    for key in (key for key, kind in keys.items() if kind == "conditional"):
        questions[key]["when"] = {"question": key.replace("conditional", "share"), "is": [True]}
    batch = store_batch(
        dataset, dice, questions, raters=design.raters, max_raters=design.most_raters, window=design.window
    )

    about, seats, rows = dict(zip(ids, chats, strict=True)), [], []
    for item, (pk, start, end) in enumerate(
        batch.items.order_by("pk").values_list("conversation", "start", "end")
    ):
        cluster, group, _count, replies = about[pk]
        for seat, rater in enumerate(dice.permutation(CROWD)[: design.most_raters or design.raters].tolist()):
            rater += CROWD * group * design.has_own_crowds
            for at in range(start | 1, end or 2 * replies, 2):
                seats.append((len(rows), at, cluster, rater, pk * 1000 + at, seat, item))
            rows.append({"conversation_id": pk, "annotator": f"a-{rater}"})
    annotation, turn, cluster, rater, reply, seat, item = np.array(seats).T
    reply = np.unique(reply, return_inverse=True)[1]
    rest = 1 - CLUSTER_SHARE - design.leniency - design.noise
    parts = (
        (cluster, CLUSTER_SHARE),
        (rater, design.leniency),
        (reply, rest),
        (np.arange(len(turn)), design.noise),
    )
    annotation = np.array(store_annotations(batch, rows))[annotation]
    given: dict[str, Any] = {}
    for key, kind in keys.items():
        normals = sum(share**0.5 * dice.normal(size=at.max() + 1)[at] for at, share in parts)
        values = given[key] = np.fromiter(KINDS[kind].answers(normals), dtype=object)
        asked = np.ones(len(turn), dtype=bool)
        if kind == "conditional":
            asked = given[key.replace("conditional", "share")].astype(bool)
        if design.most_raters:
            differs = values[seat == 0] != values[seat == 1]
            asked = (seat < design.raters) | np.isin(item, item[seat == 0][differs])
        store_labels(key, annotation[asked], turn[asked], values[asked].tolist())

    # One rater's answers are their own consensus, and are quicker to read raw.
    with patch.object(sections, "ANALYSES", _JUDGED):
        tables = build_report(Spec(batch, "consensus" if design.raters > 1 else "workers", "meta.arm")).tables
    # Of a multi-choice question's tests, the last stands for all.
    tests = {row.title.split(":")[0]: row.cells[8].value for row in tables["differences-tests"].rows}
    for key, kind in keys.items():
        for cell in _figures(tables, key, KINDS[kind].fields["type"]):
            yield kind, "interval", covers(cell, KINDS[kind].truth)
        if kind not in ("skewed", "wins"):
            yield kind, "test", None if tests.get(key) is None else float(tests[key] or 0) < 0.05


def _figures(tables: dict[str, Table], key: str, kind: str) -> list[Cell]:
    """One for each group."""
    if kind == "alternative":
        return [row.cells[0] for row in tables[f"wins-{key}-shown"].rows]
    if kind in ("scale", "number"):
        return cells_of(tables["means-1-to-5" if kind == "scale" else f"mean-{key}"], key)
    return cells_of(tables[f"shares-{key}"], "Yes" if kind == "boolean" else "a")


def with_gold(project: Project, dice: Dice, copies: int, golds: int = 40) -> Iterator[Outcome]:
    """15% of 600 replies, seen with sensitivity 0.7 and specificity 0.95. Five raters answer each gold."""
    dataset = Dataset.objects.create(project=project, name="Chats", masking="off")
    ids = store_chats(dataset, [(4, {})] * 150)
    keys = [f"gold{copy}" for copy in range(copies)]
    batch = store_batch(dataset, dice, {key: {"type": "boolean"} for key in keys}, raters=1)
    crowd = [Enrolment.objects.create(batch=batch, annotator=create_annotator(project.pk)) for _ in range(5)]
    known = Item.objects.bulk_create(
        Item(batch=batch, conversation_id=pk, position=10**9 + pk, is_gold=True)
        for pk in store_chats(dataset, [(2, {})] * golds)
    )
    Gold.objects.bulk_create(
        Gold(
            batch=batch,
            conversation_id=item.conversation_id,
            item=item,
            turn=turn,
            question=key,
            accepted=[turn == 1],
        )
        for item in known
        for key in keys
        for turn in (1, 3)
    )
    work = [(item, crowd[item.position % 5]) for item in batch.items.filter(is_gold=False)]
    work += [(item, worker) for item in known for worker in crowd]
    done = Assignment.objects.bulk_create(Assignment(item=i, enrolment=e, state="submitted") for i, e in work)
    rows = [
        {
            "conversation_id": each.item.conversation_id,
            "annotator": each.enrolment.annotator.pseudonym,
            "assignment": each,
            "is_gold": each.item.is_gold,
        }
        for each in done
    ]
    annotations = np.repeat(store_annotations(batch, rows), [2 if row["is_gold"] else 4 for row in rows])
    turns = np.array([1, 3, 5, 7] * len(ids) + [1, 3] * 5 * golds)
    for key in keys:
        truth = dice.random(4 * len(ids)) < np.repeat(dice.beta(0.6, 3.4, len(ids)), 4)
        truth = np.concatenate([truth, turns[len(truth) :] == 1])
        store_labels(key, annotations, turns, (dice.random(len(turns)) < np.where(truth, 0.7, 0.05)).tolist())
    tables = build_report(Spec(batch, "workers")).tables
    for key in keys:
        table = tables.get(f"corrected-{key}")
        yield "share", "interval", covers(cells_of(table, "Yes")[0], 0.15) if table else None


def with_model(project: Project, dice: Dice, copies: int) -> Iterator[Outcome]:
    """People label 80 of 200 chats. Then 200 unlike them are imported, and a biased model labels all 400."""
    dataset = Dataset.objects.create(project=project, name="Chats", masking="off")
    ids = store_chats(dataset, [(2, {})] * 200)
    keys = [f"pool{copy}" for copy in range(copies)]
    batch = store_batch(dataset, dice, {key: {"type": "boolean"} for key in keys}, raters=1, sample_size=80)
    ids += store_chats(dataset, [(2, {})] * 200)
    is_sampled = np.isin(ids, list(batch.items.values_list("conversation", flat=True)))
    rows = [{"conversation_id": pk, "annotator": "a-1"} for pk in np.array(ids)[is_sampled].tolist()]
    people = np.repeat(store_annotations(batch, rows), 2)
    model = np.repeat(
        store_annotations(
            batch, [{"conversation_id": pk, "annotator": "m", "batch": None} for pk in ids], "model"
        ),
        2,
    )
    turns, seen, truths = np.array([1, 3] * 400), np.repeat(is_sampled, 2), {}
    for key in keys:
        truth = dice.random(800) < np.repeat([*dice.beta(1, 3, 200), *dice.beta(3, 2, 200)], 2)
        truths[key] = truth[:400].mean()
        store_labels(key, people, turns[seen], truth[seen].tolist())
        store_labels(key, model, turns, (dice.random(800) < np.where(truth, 0.9, 0.15)).tolist())
    tables = build_report(Spec(batch, "workers")).tables
    for key in keys:
        yield "share", "interval", covers(cells_of(tables[f"model1-estimate-{key}"], "Yes")[0], truths[key])


STUDIES: dict[str, Study] = {
    **{name: partial(like_groups, design) for name, design in DESIGNS.items()},
    "gold": with_gold,
    "pool": with_model,
}
