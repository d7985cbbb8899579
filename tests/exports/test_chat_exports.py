import pytest

from annotation.labelling.assignments import leases
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.workflows import submit
from datasets.formats import Found, read
from tests.factories.labelling import enrol, make_batch

TACTIC = {
    "tactic_type": "user_prompt",
    "tactic_turn": 2,
    "tactic_code": "T4",
    "tactic_effectiveness": 8,
    "tactic_reason": "It helped.",
}
SCORES = dict.fromkeys(
    ["D_intent", "D_depth", "D_accuracy", "D_transparency", "D_refuse", "D_ethics", "D_format"], 2
)
ON_REPLY = {"dissatisfied": True, "overall": 6, "reason": "It was wrong.", "tactics": [TACTIC], **SCORES}


def self_report(scheme):
    given = [(1, key, value) for key, value in ON_REPLY.items()] + [(3, "dissatisfied", False)]
    for question in scheme.questions:
        if question.required and not question.is_about_turns:
            others = {"text": "some words", "date": "2024-01-31", "multi": list(question.values[:2])}
            given.append((None, question.key, others.get(question.type) or question.values[0]))
    return [dict(zip(("turn", "question", "value"), answer, strict=True)) for answer in given]


@pytest.mark.parametrize("format", ["dissatisfaction", "label_studio"])
def test_a_self_report_batch_can_be_imported_again(project, lead, api_as, run_jobs, tmp_path, format):
    batch = make_batch(project, conversations=1, turns=4, scheme="self-report", raters=1)
    worker = enrol(batch)
    submit.submit(leases.claim(worker), self_report(builtin_schemes()["self-report"]))
    api = api_as(lead)
    export = api.post("/api/v1/exports/", {"batch": batch.pk, "format": format}, format="json").json()
    run_jobs()
    (tmp_path / "export").write_bytes(api.get(f"/api/v1/exports/{export['id']}/file/").getvalue())
    (record,) = [item.record for item in read(tmp_path / "export") if isinstance(item, Found)]
    rating = record["annotations"][0]
    assert rating["annotator"] == worker.annotator.pseudonym
    values = {(answer["turn"], answer["question"]): answer["value"] for answer in rating["answers"]}
    assert (values[None, "knowledge_level"], values[None, "chat_date"], values[1, "overall"]) == (
        1,
        "2024-01-31",
        6,
    )
    assert "T_specify" in str(values[1, "tactics"])
