"""The plain SQL of an arrival, a claim, a submit, an autosave and a chat's poll, for Postgres and SQLite.

There the ORM would take ten times as long as the database. Constants stand in the text, since only then can
a plan that Postgres keeps use a partial index. test_statements.py holds these to the ORM.
"""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models.signals import post_save
from django.utils import timezone

from accounts.models import Annotator
from annotation.labelling.assignments.sql_rows import (
    Columns,
    insert_row,
    read_json,
    read_time,
    run,
    stored_values,
)
from annotation.models.answers import Annotation, Label
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch, Enrolment, Item, JoinLink
from annotation.models.collections import Collection
from annotation.models.schemes import SchemeVersion
from annotation.models.studies import Participation, Study, study_of
from common.bulk import as_json, insert_rows
from datasets.models import WITHHELD, Conversation

if TYPE_CHECKING:
    from annotation.labelling.assignments.drafts import Draft

_RELEASED = f"""conversation.review NOT IN ('{"', '".join(WITHHELD)}') AND NOT conversation.is_left_out"""
# As `Draft.follows`.
_FOLLOWED = "revision < %s AND (writer = %s OR revision = %s) AND text_version = %s"


_ASSIGNMENT = Columns(Assignment, "assignment")
_PARTICIPATION = Columns(Participation, "participation")
_LINK, _COLLECTION = Columns(JoinLink, "link"), Columns(Collection, "collection")
_ITEM, _CONVERSATION = Columns(Item, "item"), Columns(Conversation, "conversation")
_ENROLMENT, _ANNOTATOR = Columns(Enrolment, "enrolment"), Columns(Annotator, "annotator")
_BATCH, _SCHEME, _STUDY = (
    Columns(Batch, "batch"),
    Columns(SchemeVersion, "scheme"),
    Columns(Study, "study"),
)


def _take_item(row: Iterator[Any]) -> Item:
    item: Item = _ITEM.take(row)
    item.conversation = _CONVERSATION.take(row)
    return item


def _take_batch(row: Iterator[Any]) -> Batch:
    batch: Batch = _BATCH.take(row)
    batch.scheme = _SCHEME.take(row)
    # Assigning None would not record that there is no study.
    batch._meta.get_field("study").set_cached_value(batch, study := _STUDY.take(row))
    if study:
        study.batch = batch
    return batch


_BATCH_AND_COLLECTION = f"{_BATCH.sql}, {_SCHEME.sql}, {_STUDY.sql}, {_COLLECTION.sql}"
_FROM_BATCH = """FROM annotation_batch batch
    JOIN annotation_schemeversion scheme ON scheme.id = batch.scheme_id
    LEFT JOIN annotation_study study ON study.batch_id = batch.id
    LEFT JOIN annotation_collection collection ON collection.study_id = batch.id"""


def _take_batch_and_collection(row: Iterator[Any]) -> Batch:
    batch, collection = _take_batch(row), _COLLECTION.take(row)
    if study := study_of(batch):
        study._meta.get_field("collection").set_cached_value(study, collection)
        if collection:
            collection.study = study
    return batch


def join_link_by_secret(secret: str) -> JoinLink | None:
    sql = f"""SELECT {_LINK.sql}, {_BATCH_AND_COLLECTION} {_FROM_BATCH}
        JOIN annotation_joinlink link ON link.batch_id = batch.id WHERE link.secret = %s"""
    if not (rows := run(sql, secret)):
        return None
    row = iter(rows[0])
    link: JoinLink = _LINK.take(row)
    link.batch = _take_batch_and_collection(row)
    return link


def _is_opened_by(hashes: list[str]) -> str:
    """The condition of `keys.participations_opened_by`. Its values are the hashes, twice."""
    keys = ", ".join(["%s"] * len(hashes))
    return f"""(
        (participation.is_proven AND annotator.key_hash IN ({keys}))
        OR EXISTS (
            SELECT 1 FROM annotation_extrakey extra WHERE extra.key_hash IN ({keys}) AND (
                extra.participation_id = participation.id
                OR (participation.is_proven AND extra.participation_id IS NULL
                    AND extra.annotator_id = annotator.id)
            )
        )
    )"""


def own_participation(pk: int, hashes: list[str]) -> Participation | None:
    """With all that its pages read of it, if one of the keys opens it."""
    sql = f"""SELECT {_PARTICIPATION.sql}, {_ENROLMENT.sql}, {_ANNOTATOR.sql}, {_BATCH_AND_COLLECTION}
        {_FROM_BATCH}
        JOIN annotation_participation participation ON participation.study_id = batch.id
        JOIN annotation_enrolment enrolment ON enrolment.id = participation.enrolment_id
        JOIN accounts_annotator annotator ON annotator.id = enrolment.annotator_id
        WHERE participation.id = %s AND {_is_opened_by(hashes)}"""
    if not (hashes and (rows := run(sql, pk, *hashes, *hashes))):
        return None
    row = iter(rows[0])
    participation: Participation = _PARTICIPATION.take(row)
    participation.enrolment = enrolment = _ENROLMENT.take(row)
    enrolment.annotator = _ANNOTATOR.take(row)
    enrolment.batch = _take_batch_and_collection(row)
    participation.study = enrolment.batch.study
    return participation


_FIND_ASSIGNMENT = f"""
    SELECT {_ASSIGNMENT.sql}, {_ITEM.sql}, {_CONVERSATION.sql}, {_ENROLMENT.sql}, {_ANNOTATOR.sql},
        {_BATCH.sql}, {_SCHEME.sql}, {_STUDY.sql}, {_PARTICIPATION.sql}
    FROM annotation_assignment assignment
    JOIN annotation_item item ON item.id = assignment.item_id
    JOIN datasets_conversation conversation ON conversation.id = item.conversation_id
    JOIN annotation_enrolment enrolment ON enrolment.id = assignment.enrolment_id
    JOIN accounts_annotator annotator ON annotator.id = enrolment.annotator_id
    JOIN annotation_batch batch ON batch.id = enrolment.batch_id
    JOIN annotation_schemeversion scheme ON scheme.id = batch.scheme_id
    LEFT JOIN annotation_study study ON study.batch_id = batch.id
    LEFT JOIN annotation_participation participation ON participation.id = assignment.participation_id
    WHERE assignment.id = %s"""


def assignment_by_id(pk: UUID) -> Assignment | None:
    """With all that the page reads of it. Whose it is has yet to be checked."""
    rows = run(_FIND_ASSIGNMENT, pk)
    if not rows:
        return None
    row = iter(rows[0])
    assignment: Assignment = _ASSIGNMENT.take(row)
    assignment.item = _take_item(row)
    assignment.enrolment = enrolment = _ENROLMENT.take(row)
    enrolment.annotator = _ANNOTATOR.take(row)
    enrolment.batch = _take_batch(row)
    assignment.participation = _PARTICIPATION.take(row)
    return assignment


def turns_before(conversation: int, end: int) -> tuple[list[tuple[str, str, str, Any, Any, Any]], bool]:
    """Also whether Mask everywhere has yet to reach them."""
    sql = """SELECT role, text, speaker, alternatives, meta, masks, EXISTS (
            SELECT 1 FROM annotation_sweep sweep
            JOIN datasets_conversation conversation ON conversation.dataset_id = sweep.dataset_id
            WHERE conversation.id = %s AND sweep.token <> '' AND sweep.swept_through < conversation.id
        )
        FROM datasets_turn WHERE conversation_id = %s AND "index" < %s ORDER BY "index\""""
    rows = run(sql, conversation, conversation, end)
    turns = [
        (role, text, speaker, read_json(alternatives), read_json(meta), read_json(masks))
        for role, text, speaker, alternatives, meta, masks, _is_pending in rows
    ]
    return turns, bool(rows and rows[0][-1])


def lock_worker(enrolment: Enrolment) -> None:
    """Makes one worker's tabs and retries wait for each other, and refreshes their count and standing."""
    sql = "SELECT submitted, standing, standing_reason, resumed_at FROM annotation_enrolment WHERE id = %s"
    rows = run(sql, enrolment.pk, lock="FOR NO KEY UPDATE")
    if not rows:
        raise Enrolment.DoesNotExist
    enrolment.submitted, enrolment.standing, enrolment.standing_reason, resumed_at = rows[0]
    enrolment.resumed_at = read_time(resumed_at)


_NEXT_SLOT = f"""
    SELECT slot.id, {_ITEM.sql}, {_CONVERSATION.sql}
    FROM annotation_slot slot
    JOIN annotation_item item ON item.id = slot.item_id
    JOIN datasets_conversation conversation ON conversation.id = item.conversation_id
    WHERE slot.batch_id = %s AND NOT slot.is_filled AND (slot.holder_id IS NULL OR slot.expires_at <= %s)
    AND {_RELEASED}
    AND NOT EXISTS (
        SELECT 1 FROM annotation_assignment seen
        WHERE seen.enrolment_id = %s AND seen.item_id = slot.item_id AND seen.state <> 'lapsed'
    )
    AND slot.item_id NOT IN (
        SELECT gold.twin_id FROM annotation_gold gold
        JOIN annotation_assignment done ON done.item_id = gold.item_id
        WHERE gold.batch_id = %s AND gold.twin_id IS NOT NULL
        AND done.enrolment_id = %s AND done.state IN ('submitted', 'skipped')
    )
    ORDER BY slot.position LIMIT 1"""


def lock_next_slot(enrolment: Enrolment, now: datetime) -> tuple[int, Item] | None:
    """The first free slot on a released item that the worker has not had, not even as gold."""
    batch, worker = enrolment.batch_id, enrolment.pk
    rows = run(_NEXT_SLOT, batch, now, worker, batch, worker, lock="FOR UPDATE OF slot SKIP LOCKED")
    return (rows[0][0], _take_item(iter(rows[0][1:]))) if rows else None


def hold_slot(slot: int, holder: int, expires_at: datetime) -> None:
    run("UPDATE annotation_slot SET holder_id = %s, expires_at = %s WHERE id = %s", holder, expires_at, slot)


def change_own_slot(assignment: Assignment, *, expires_at: datetime | None, is_filled: bool) -> bool:
    sql = """UPDATE annotation_slot SET expires_at = %s, is_filled = %s
        WHERE item_id = %s AND holder_id = %s AND NOT is_filled RETURNING 1"""
    return bool(run(sql, expires_at, is_filled, assignment.item_id, assignment.enrolment_id))


_EXTEND_OWN_SLOT = """UPDATE annotation_slot SET expires_at = %s
    WHERE item_id = %s AND holder_id = %s AND NOT is_filled AND expires_at < %s RETURNING 1"""


def extend_own_slot(assignment: Assignment, expires_at: datetime, *, if_before: datetime) -> bool:
    return bool(run(_EXTEND_OWN_SLOT, expires_at, assignment.item_id, assignment.enrolment_id, if_before))


def insert_assignment(assignment: Assignment) -> bool:
    """False if the worker already has one on the item."""
    return bool(insert_row(assignment, on_conflict="ON CONFLICT (enrolment_id, item_id) DO NOTHING"))


def insert_annotation(annotation: Annotation, labels: Sequence[tuple[int | None, str, str]]) -> None:
    ((annotation.pk,),) = insert_row(annotation)
    if connections[DEFAULT_DB_ALIAS].vendor == "postgresql":
        # For so few rows, COPY's extra round trips cost more than it saves.
        sql = """INSERT INTO annotation_label (annotation_id, turn, question, value)
            SELECT %s, (label ->> 0)::integer, label ->> 1, label ->> 2
            FROM jsonb_array_elements(%s::jsonb) WITH ORDINALITY AS labels (label, place) ORDER BY place"""
        run(sql, annotation.pk, as_json(labels))
    else:
        rows = [(annotation.pk, *label) for label in labels]
        insert_rows(Label, ["annotation_id", "turn", "question", "value"], rows)
    post_save.send(Annotation, instance=annotation, created=True, raw=False, using=DEFAULT_DB_ALIAS)


def replace_draft(pk: UUID, draft: "Draft", columns: dict[str, Any]) -> bool:
    sql = f"""UPDATE annotation_assignment SET {", ".join(f"{name} = %s" for name in columns)}
        WHERE id = %s AND {_FOLLOWED} RETURNING 1"""
    follows = draft.revision, draft.writer, draft.base, draft.text_version
    return bool(run(sql, *stored_values(Assignment, columns), pk, *follows))


@lru_cache(maxsize=16)
def _usual_draft_sql(vendor: str, key_count: int) -> str:
    if vendor == "postgresql":
        least, epoch = "LEAST", "date_part('epoch', {})"
    else:
        least, epoch = "MIN", "(julianday({}) - 2440587.5) * 86400"
    own_slot = """slot.item_id = annotation_assignment.item_id AND NOT slot.is_filled
        AND slot.holder_id = annotation_assignment.enrolment_id"""
    return f"""UPDATE annotation_assignment
        SET draft = %s, asides = %s, turn_seconds = %s, revision = %s, writer = %s,
            active_seconds = {least}(%s, %s - {epoch.format("claimed_at")})
        WHERE id = %s AND {_FOLLOWED} AND state = 'active'
        AND EXISTS (
            SELECT 1 FROM annotation_enrolment enrolment
            JOIN accounts_annotator annotator ON annotator.id = enrolment.annotator_id
            JOIN annotation_batch batch ON batch.id = enrolment.batch_id
            WHERE enrolment.id = annotation_assignment.enrolment_id
            AND annotator.key_hash IN ({", ".join(["%s"] * key_count)})
            AND enrolment.standing <> 'excluded' AND batch.state <> 'closed' AND batch.hidden_at IS NULL
        )
        AND EXISTS (
            SELECT 1 FROM annotation_item item
            JOIN datasets_conversation conversation ON conversation.id = item.conversation_id
            WHERE item.id = annotation_assignment.item_id AND NOT item.is_erased AND {_RELEASED}
        )
        AND (participation_id IS NULL OR (
            SELECT is_proven AND withdrawn_at IS NULL FROM annotation_participation participation
            WHERE participation.id = annotation_assignment.participation_id
        ))
        AND (writer <> '' OR (SELECT TRUE FROM annotation_slot slot WHERE {own_slot}))
        RETURNING item_id, enrolment_id, (
            SELECT batch.lease_minutes FROM annotation_slot slot
            JOIN annotation_batch batch ON batch.id = slot.batch_id
            WHERE {own_slot} AND {epoch.format("slot.expires_at")} < %s + batch.lease_minutes * 60.0
        )"""


def save_usual_draft(pk: UUID, hashes: list[str], draft: "Draft", least_renewal: timedelta) -> bool:
    """Checks whose the item is, stores the draft and renews the lease, mostly in one statement.

    False, with nothing changed, unless its worker's first key is given and there is nothing to tell them.
    """
    now = timezone.now()
    rows = run(
        _usual_draft_sql(connections[DEFAULT_DB_ALIAS].vendor, len(hashes)),
        *map(json.dumps, (draft.answers, [aside.model_dump() for aside in draft.asides], draft.seconds)),
        *(draft.revision, draft.writer, sum(draft.seconds.values(), 0.0), now.timestamp()),
        *(pk, draft.revision, draft.writer, draft.base, draft.text_version),
        *hashes,
        (now - least_renewal).timestamp(),
    )
    for item, enrolment, minutes in rows:
        if minutes is not None:
            end = now + timedelta(minutes=minutes)
            run(_EXTEND_OWN_SLOT, end, item, enrolment, end)
    return bool(rows)


def read_again(assignment: Assignment) -> tuple[str, bool, bool]:
    """Its state, and whether its item is erased and is gold. Refreshes what else a submit must know."""
    sql = """SELECT assignment.state, item.is_erased, item.is_gold, assignment.is_surplus,
            participation.withdrawn_at, participation.handed_back_at
        FROM annotation_assignment assignment
        JOIN annotation_item item ON item.id = assignment.item_id
        LEFT JOIN annotation_participation participation ON participation.id = %s
        WHERE assignment.id = %s"""
    rows = run(sql, assignment.participation_id, assignment.pk)
    if not rows:
        raise Assignment.DoesNotExist
    state, is_erased, is_gold, assignment.is_surplus, withdrawn_at, handed_back_at = rows[0]
    if participation := assignment.participation:
        participation.withdrawn_at, participation.handed_back_at = (
            read_time(withdrawn_at),
            read_time(handed_back_at),
        )
    return state, is_erased, is_gold


def count_submit(enrolment: Enrolment) -> None:
    """Call with the worker locked."""
    enrolment.submitted += 1
    run("UPDATE annotation_enrolment SET submitted = %s WHERE id = %s", enrolment.submitted, enrolment.pk)


def poll_chat(participation: int, hashes: list[str], since: int) -> list[tuple[Any, ...]]:
    """A chat, with each exchange from `since` on, if one of the keys opens it."""
    sql = f"""SELECT chat.script, chat.state, chat.ending, chat.least_turns, chat.most_turns,
            exchange.number, exchange.message, exchange.reply, exchange.state, exchange.attempt,
            exchange.touched_at, exchange.retry_at
        FROM annotation_livechat chat
        JOIN annotation_participation participation ON participation.id = chat.participation_id
        JOIN annotation_enrolment enrolment ON enrolment.id = participation.enrolment_id
        JOIN accounts_annotator annotator ON annotator.id = enrolment.annotator_id
        LEFT JOIN annotation_exchange exchange ON exchange.chat_id = chat.id AND exchange.number >= %s
        WHERE participation.id = %s AND {_is_opened_by(hashes)}
        ORDER BY exchange.number"""
    return [
        (read_json(script), *rest, read_time(touched_at), read_time(retry_at))
        for script, *rest, touched_at, retry_at in run(sql, since, participation, *hashes, *hashes)
    ]
