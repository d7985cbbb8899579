"""Writes a large paid study straight into an empty Postgres database. Django must be set up."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from accounts.annotators import create_annotator
from accounts.models import Membership, Project, User
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.models import Annotation, Assignment, Batch, Enrolment, Item, Label, Slot
from annotation.models.studies import Outcome, Participation, Step
from annotation.quality.gold.services import make_gold
from annotation.schemes.catalogue import scheme_of
from annotation.studies.launch.services import set_up_study
from bench.study import WORDS
from common.bulk import as_json
from datasets.models import Conversation, Dataset, Turn, Upload

TURNS, RATERS, WORKERS, SUBMISSIONS_EACH, GOLDS = 10, 3, 100, 5, 10
LABELLED = 0.9
SENTENCES, RARER_WORDS = 50_000, 20_000
# In twenty conversations, whatever the size.
RARE_WORD = "zeppelin"


def seed(conversations: int) -> None:
    # Checking millions of foreign keys one by one would take longer than all the rest.
    _run("SET session_replication_role = replica")
    _run("SET work_mem = '256MB'; SET maintenance_work_mem = '512MB'")
    with transaction.atomic():
        lead = User.objects.create(email="bench@example.org")
        project = Project.objects.create(name="Study")
        Membership.objects.create(project=project, user=lead, role="lead", privacy=True)
        dataset = Dataset.objects.create(project=project, name="Chats", masking="patterns")
        _write_chats(dataset, conversations)
    _run("ANALYZE")
    batch = create_batch(dataset=dataset, name="Batch", scheme="crd", raters=RATERS, seed=0, actor=lead)
    set_up_study(batch, actor=lead, consent_text="Do you agree?", quota_turns=200, reward=2)
    open_batch(batch, actor=lead)
    with transaction.atomic():
        _enrol(batch)
        _write_ratings(batch, int(conversations * LABELLED))
    _run("ANALYZE")
    for chat in dataset.conversations.order_by("pk")[:GOLDS]:
        make_gold(batch, conversation=chat, turn=0, question="motive", accepted=["convo"], actor=lead)
    # Autovacuum would have done this while the answers came in.
    _run("VACUUM ANALYZE")
    _run("RESET session_replication_role; RESET work_mem; RESET maintenance_work_mem")


def _run(sql: str, params: Any = None) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)


@contextmanager
def _indexed_afterwards(table: str) -> Iterator[None]:
    """Building an index in one go is far quicker than adding to it. Those of constraints stay."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s"
            " AND indexname NOT IN (SELECT conname FROM pg_constraint)",
            [table],
        )
        indexes = cursor.fetchall()
    for name, _ in indexes:
        _run(f'DROP INDEX "{name}"')
    yield
    for _, definition in indexes:
        _run(definition)


def _insert(model: type[Model], source: str, /, **columns: object) -> None:
    """`columns` are SQL over the rows of `source`. The others take their defaults."""
    defaults = {
        field.column: field.get_db_prep_save(field.get_default(), connection)
        for field in model._meta.concrete_fields
        if field.column not in columns and not field.primary_key and not field.has_db_default()
    }
    names = ", ".join(f'"{name}"' for name in [*columns, *defaults])
    values = ", ".join([*map(str, columns.values()), *["%s"] * len(defaults)])
    with _indexed_afterwards(table := model._meta.db_table):
        _run(f"INSERT INTO {table} ({names}) SELECT {values} FROM {source}", [*defaults.values()])


def _roll(key: str, sides: int) -> str:
    """SQL for a number below `sides` that is the same for the same key."""
    return f"mod(abs(hashint8(({key})::bigint)::bigint), {sides})"


def _sentences() -> list[str]:
    """Word frequencies follow Zipf's law, since a search index has it easy with a small vocabulary."""
    dice = random.Random(0)
    syllables = [a + b + c for a in "bcdfghlmnprstvw" for b in "aeiou" for c in ("", "n", "r", "s", "t", "l")]
    words = WORDS + ["".join(dice.choices(syllables, k=dice.randint(1, 3))) for _ in range(RARER_WORDS)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return [
        " ".join(dice.choices(words, cum_weights=weights, k=dice.randint(8, 20))).capitalize() + "."
        for _ in range(SENTENCES)
    ]


def _write_chats(dataset: Dataset, count: int) -> None:
    sizes = {"conversation_count": count, "turn_count": count * TURNS}
    upload = Upload.objects.create(dataset=dataset, name="chats.jsonl", format="jsonl", is_read=True, **sizes)
    _insert(
        Conversation,
        f"generate_series(1, {count}) n",
        dataset_id=dataset.pk,
        upload_id=upload.pk,
        name="'chat-' || n",
        fingerprint="md5(n::text)",
        is_ready="true",
        turn_count=TURNS,
        mask_count="(mod(n, 5) = 0)::int",
        meta="jsonb_build_object('model', 'model-' || mod(n, 4))",
    )
    _run("CREATE TEMPORARY TABLE sentence (n bigint PRIMARY KEY, text text) ON COMMIT DROP")
    _run(
        "INSERT INTO sentence SELECT n - 1, t FROM unnest(%s::text[]) WITH ORDINALITY s(t, n)", [_sentences()]
    )
    first, *more = (
        f"(SELECT text FROM sentence WHERE n = {_roll(f'c.id * 100 + i * 5 + {k}', SENTENCES)})"
        for k in range(5)
    )
    more.append(f"CASE WHEN i = 3 AND mod(c.id, {count // 20}) = 0 THEN 'A {RARE_WORD}.' END")
    _insert(
        Turn,
        f"datasets_conversation c, generate_series(0, {TURNS - 1}) i ORDER BY c.id, i",
        conversation_id="c.id",
        index="i",
        role="(ARRAY['user', 'assistant'])[mod(i, 2) + 1]",
        text=f"CASE mod(i, 2) WHEN 0 THEN {first} ELSE concat_ws(' ', {first}, {', '.join(more)}) END",
    )


def _enrol(batch: Batch) -> None:
    ended = {"step": Step.END, "furthest_step": Step.WORK, "outcome": Outcome.COMPLETED}
    terms = {"study": batch.study, "reward": 2, "currency": "USD", "hourly": 12, "ended_at": timezone.now()}
    for _ in range(WORKERS):
        enrolment = Enrolment.objects.create(batch=batch, annotator=create_annotator(batch.project_id))
        Participation.objects.bulk_create(
            Participation(enrolment=enrolment, **ended, **terms) for _ in range(SUBMISSIONS_EACH)
        )


def _write_ratings(batch: Batch, items: int) -> None:
    """Fills the first items as submits would, one every four seconds, up to now."""
    first = batch.enrolments.order_by("pk")[0].pk
    step = f"1 + {_roll('-position - 1', WORKERS // RATERS)}"
    _run(
        f"UPDATE {Slot._meta.db_table} SET is_filled = true, holder_id = {first}"
        f" + mod({_roll('position', WORKERS)} + mod(id, {RATERS}) * ({step}), {WORKERS})"
        f" WHERE position < {items}"
    )
    _run("ANALYZE")
    when = f"now() - ({items * RATERS} - s.id) * interval '4 seconds'"
    _insert(
        Assignment,
        f"{Slot._meta.db_table} s WHERE is_filled ORDER BY s.id",
        id="gen_random_uuid()",
        enrolment_id="holder_id",
        item_id="item_id",
        participation_id=f"(holder_id - {first}) * {SUBMISSIONS_EACH} + 1"
        f" + position * {SUBMISSIONS_EACH} / {items}",
        state="'submitted'",
        active_seconds=f"30 + {_roll('s.id', 60)}",
        claimed_at=f"{when} - interval '90 seconds'",
        finished_at=when,
    )
    _run(
        "UPDATE annotation_enrolment e"
        " SET submitted = (SELECT count(*) FROM annotation_assignment WHERE enrolment_id = e.id)"
    )
    _run(
        f"UPDATE annotation_participation p SET (items_done, turns_done, work_seconds) = (SELECT count(*),"
        f" count(*) * {TURNS}, coalesce(sum(active_seconds), 0)"
        " FROM annotation_assignment WHERE participation_id = p.id)"
    )
    _insert(
        Annotation,
        f"annotation_assignment a JOIN {Item._meta.db_table} i ON i.id = item_id"
        " JOIN annotation_enrolment e ON e.id = enrolment_id"
        " JOIN accounts_annotator w ON w.id = annotator_id ORDER BY finished_at",
        conversation_id="conversation_id",
        batch_id=batch.pk,
        assignment_id="a.id",
        annotator="pseudonym",
        scheme="'crd'",
        scheme_version=batch.scheme.version,
        source="'worker'",
        created_at="finished_at",
    )
    _write_labels(batch)


def _write_labels(batch: Batch) -> None:
    """Workers give the true label four times in five."""
    keys, values = [], []
    for question in list(scheme_of(batch.scheme).leaves.values())[:2]:
        size, choices = len(question.values), ", ".join(f"'{as_json(each)}'" for each in question.values)
        truth, guess = _roll("conversation_id * 10 + i", size), _roll("-a.id * 10 - i", size)
        keys.append(f"'{question.key}'")
        values.append(
            f"(ARRAY[{choices}])[1 + CASE {_roll('a.id * 1000 + i', 5)} WHEN 0 THEN {guess} ELSE {truth} END]"
        )
    _insert(
        Label,
        f"annotation_annotation a, generate_series(0, {TURNS - 1}) i ORDER BY a.id, i",
        annotation_id="a.id",
        turn="i",
        question=f"(ARRAY[{', '.join(keys)}])[mod(i, 2) + 1]",
        value=f"(ARRAY[{', '.join(values)}])[mod(i, 2) + 1]",
    )
