import json

import pytest

from datasets.masking import USER_CONTENT, find_masks, mask_conversation
from datasets.masking.fields import pseudonym
from datasets.masking.participants import masked_person_id
from tests.factories.masking import conversation, turn

PID, SESSION, MONGO = "5f8d0d55b54764421b7156c3", "64a1f0c2e9d83b7a5c41d9e7", "507f1f77bcf86cd799439011"
WORKER, CONNECT = "A2XK9P1LMN3QRS", "9F3C1B7A5D2E4C68A0B1D3E5F7092A4C"


def mask(record, mode="patterns"):
    once = mask_conversation(record, mode=mode, secret="s")
    assert mask_conversation(once, mode=mode, secret="s") == once
    return once


def labelled_by(annotator):
    return {"annotations": [{"scheme": "x", "annotator": annotator, "source": "imported", "answers": []}]}


PLACES = [
    *(
        (PID, {"meta": {key: PID}})
        for key in ("PROLIFIC_PID", "prolificId", "Prolific ID", "pid", "participant")
    ),
    (PID, {"meta": {"What is your Prolific ID for this study?": f" {PID.upper()} "}}),
    (PID, {"meta": {"prolific_id": f"{PID}@email.prolific.com"}}),
    (PID, {"meta": {"survey": [{"prolific": {"id": PID}}]}}),
    (PID, {"meta": {"recruited": {"platform": "Prolific", "id": PID}}}),
    (PID, {"meta": {"params": [{"name": "PROLIFIC_PID", "value": PID}]}}),
    (PID, {"meta": {"embedded": json.dumps({"PROLIFIC_PID": PID})}}),
    (PID, {"meta": {"query": f"lang=en&PROLIFIC_PID={PID}"}}),
    (PID, {"meta": {"participants": {PID: 4}}}),
    (PID, {"id": PID, "meta": {"PROLIFIC_PID": PID}}),
    (PID, {"id": f"chat{PID}_2", "meta": {"PROLIFIC_PID": PID}}),
    (PID, {"id": f"prolific-{PID}"}),
    (PID, {"contributor": {"id": PID}}),
    (PID, {"contributor": {"id": "p1", "answers": [{"question": "prolific_id", "value": PID}]}}),
    (PID, labelled_by(PID)),
    (PID, labelled_by(f"prolific:{PID}")),
    (SESSION, {"meta": {"SESSION_ID": SESSION}}),
    (SESSION, {"meta": {"session_id": SESSION, "prolific_pid": PID}}),
    (WORKER, {"meta": {"WorkerId": WORKER.lower()}}),
    (WORKER, {"meta": {"Q7": WORKER}}),
    (WORKER, {"id": f"{WORKER}_3"}),
    (WORKER, labelled_by(WORKER)),
    ("ABCDEFGHIJKLM", {"meta": {"worker_id": "ABCDEFGHIJKLM"}}),
    (CONNECT, {"meta": {"participantId": CONNECT}}),
    ("48213", {"meta": {"sona_id": 48213}}),
    ("447700900123", {"id": "447700900123-1", "contributor": {"id": "447700900123"}}),
    ("07700900121", {"contributor": {"id": PID}, "meta": {"user_id": "07700900121"}}),
    ("447700900121", {"meta": {"externalUserId": 447700900121}}),
    ("07700900121", {"meta": {"customer": {"id": "07700900121"}}}),
    (PID, {"meta": {"user_id": PID}}),
    ("5550134", {"contributor": {"id": "5550134"}, "meta": {"from": 5550134}}),
]


@pytest.mark.parametrize(("id", "fields"), PLACES)
def test_an_id_has_one_pseudonym_wherever_it_stands(id, fields):
    record = conversation("Hello", **fields)
    text = json.dumps(mask(record))
    assert id.lower() not in text.lower()
    assert pseudonym(id, "s") in text
    assert id.lower() in json.dumps(mask(record, "off")).lower()


def test_turns_and_their_alternatives_lose_it_too():
    other = {"text": "Hi", "meta": {"workerId": WORKER}}
    record = conversation(
        turn(f"It is {PID}.", speaker=PID, alternatives=[other]), f"My Prolific ID is {SESSION}"
    )
    first, second = mask(record)["turns"]
    assert (first["text"], first["speaker"]) == (f"It is {USER_CONTENT}.", pseudonym(PID, "s"))
    assert first["alternatives"][0]["meta"] == {"workerId": pseudonym(WORKER, "s")}
    assert second["text"] == f"My Prolific ID is {USER_CONTENT}"
    marked = find_masks(record, mode="patterns")["turns"][0]
    assert (marked["speaker"], marked["masks"][0]["start"]) == (PID, 6)


@pytest.mark.parametrize(
    "fields",
    [
        {"id": MONGO, "meta": {"_id": MONGO, "session_id": SESSION, "trace": {"id": MONGO}}},
        {"meta": {"STUDY_ID": MONGO, "prolific_study_id": MONGO, "prolific": {"study_id": MONGO}}},
        {
            "meta": {
                "participant": "participant_001",
                "worker_id": "w17",
                "pid": 31337,
                "prolific": "approved",
            }
        },
        {"id": "ARTICLE202401", "meta": {"PROLIFIC_PID": "{{%PROLIFIC_PID%}}", "prolific_id": "test"}},
        {"meta": {"user_id": "116", "order_id": "7700900", "participant_born": "1990-03-04"}},
        {"id": "4155550134", "contributor": {"id": "116", "answers": []}},
    ],
)
def test_other_ids_stay(fields):
    masked = mask(conversation("Hello", **fields))
    assert {key: masked[key] for key in fields} == fields


def test_a_database_id_stays_beside_a_participants():
    masked = mask(conversation("Hello", id=MONGO, meta={"_id": MONGO, "PROLIFIC_PID": PID}))
    assert (masked["id"], masked["meta"]["_id"]) == (MONGO, MONGO)


@pytest.mark.parametrize(
    "id", [PID, PID.upper(), f"{PID}@email.prolific.com", f"mturk/{WORKER}", "+44 7700 900123", "P1"]
)
def test_the_id_that_a_lead_types_leads_to_the_stored_one(id):
    assert masked_person_id(id, "s") == mask(conversation("Hi", contributor={"id": id}))["contributor"]["id"]


def test_a_name_in_a_persons_id_goes_under_any_key_for_one():
    id = "ilse_brandvold_2"
    record = conversation("Hello", contributor={"id": id}, meta={"user_id": id})
    masked = mask(record, "full")
    assert masked["meta"]["user_id"] == masked["contributor"]["id"] == pseudonym(id, "s")
