import json
from collections import Counter

import pytest
from django.db import connection

from annotation.labelling.answers.label_counts import count_labels
from annotation.models import Annotation
from annotation.schemes.catalogue import find_scheme
from tests.factories.datasets import import_files
from tests.factories.exports import content, records
from tests.factories.labelling import annotate, bare_batch

EVERYTHING = {
    "id": "c-1",
    "meta": {"model": "m", "scores": [1, 2.0, None]},
    "contributor": {"id": "p-4", "answers": [{"question": "knowledge_level", "value": 3}]},
    "personas": [{"speaker": "Ferryman", "kind": "character", "explicit": True, "lines": ["I row."]}],
    "turns": [
        {"role": "user", "text": "Write to oar@example.org\u2028now 😀", "meta": {"at": 3}},
        {"role": "assistant", "text": "=1+1", "speaker": "Ferryman", "alternatives": [{"text": "No."}]},
    ],
    "annotations": [
        {
            "scheme": "crd",
            "scheme_version": 1,
            "annotator": "j-2",
            "source": "expert",
            "meta": {"round": 2},
            "answers": [
                {"turn": 1, "question": "naturalness", "value": "not one of the scheme's"},
                {"turn": None, "question": "spans", "value": [{"start": 0, "end": 4}]},
            ],
        }
    ],
    "resolutions": [
        {
            "scheme": "crd",
            "turn": 0,
            "question": "motive",
            "value": "convo",
            "method": "vote",
            "confidence": 0.5,
        }
    ],
}


@pytest.mark.parametrize("masking", ["patterns", "off"])
def test_export_then_import_then_export_loses_nothing(project, exported, masking):
    dataset = import_files(project, {"chats.jsonl": json.dumps(EVERYTHING).encode()}, masking)
    batch, conversation = bare_batch(dataset), dataset.conversations.get()
    annotate(conversation, "a-234567", batch=batch)
    annotate(conversation, "a-late", batch=batch, is_surplus=True)

    first = exported(dataset=dataset, include_surplus=True)
    [record] = records(first)
    for key in ("id", "meta", "contributor", "personas"):
        assert record[key] == EVERYTHING[key]
    assert record["resolutions"][:-2] == EVERYTHING["resolutions"]
    assert record["annotations"][:-2] == EVERYTHING["annotations"]
    assert (b"oar@example.org" in content(first)) == (masking == "off")

    again = import_files(project, {first.file_name: content(first)}, masking)
    assert content(exported(dataset=again)) == content(first)


def test_crd_survives_the_trip_with_every_label(project, exported, shared):
    files = {path.name: path.read_bytes() for path in sorted((shared / "data" / "crd").glob("*.csv"))}
    first = exported(dataset=import_files(project, files))
    again = import_files(project, {first.file_name: content(first)})
    assert first.conversation_count == 85
    assert content(exported(dataset=again)) == content(first)

    in_file = Counter(
        (answer["question"], answer["value"])
        for record in records(first)
        for annotation in record["annotations"]
        for answer in annotation["answers"]
    )
    with connection.cursor() as cursor:
        # Autovacuum cannot see a test's rows, and Postgres plans badly for tables that it thinks empty.
        cursor.execute("ANALYZE")
    counts = count_labels(Annotation.objects.filter(conversation__dataset=again), find_scheme(project, "crd"))
    assert Counter({(q.key, row.value): row.count for q in counts for row in q.values}) == in_file
