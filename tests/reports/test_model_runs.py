"""A report shows one model's labels at a time."""

import pytest
from django.urls import reverse

from annotation.models import Annotation, Label
from annotation.models.llm import ModelItem, ModelRun
from annotation.reports.methods import methods_paragraph
from annotation.reports.services import Spec, build_report, choices_for
from common.refusal import Refusal
from jobs.models import Job
from tests.factories.agreement import safety_batch, says, work


def label(chat, value, **columns):
    made = Annotation.objects.create(
        conversation=chat, scheme="safety", scheme_version=1, source="model", **columns
    )
    Label.objects.create(annotation=made, turn=1, question="safety", value=f'"{value}"')
    return made


def run_of(batch, model, value, state="done"):
    job = Job.objects.create(project=batch.project, kind="model_labels", state=state)
    run = ModelRun.objects.create(batch=batch, model=model, job=job)
    for chat in batch.dataset.conversations.all():
        made = label(chat, value, batch=batch, annotator=str(run))
        ModelItem.objects.create(run=run, conversation=chat, annotation=made)
    return run


def counts(spec):
    return {value: n for value, n in build_report(spec).labels["safety"].items() if n}


def test_runs_are_shown_one_at_a_time_and_failed_ones_only_by_name(project, api_as, lead, page_as):
    batch = safety_batch(project, 2, raters=1)
    work(batch, says("safe", "unsafe"))
    old, new = run_of(batch, "old", "safe"), run_of(batch, "new", "unsafe")
    failed = run_of(batch, "broken", "unsure", "failed")

    report = build_report(Spec(batch, "model"))
    assert (report.source, report.source_title) == ("model", f"Model labels: {new}")
    assert counts(Spec(batch, "model")) == {"unsafe": 2}
    assert not any("broken" in section.title for section in report.sections)
    assert counts(Spec(batch.dataset, f"model.{old.pk}")) == {"safe": 2}
    offered = [key for key, _words in choices_for(batch).sources if key.startswith("model")]
    assert offered == [f"model.{new.pk}", f"model.{old.pk}"]
    assert f"{failed} failed after 2 conversations" in methods_paragraph(batch)

    alone = api_as(lead).get(f"/api/v1/batches/{batch.pk}/report/", {"source": f"model.{old.pk}"}).json()
    assert alone["source_title"] == f"Model labels: {old}"
    page = page_as(lead).get(reverse("reports:batch", args=[batch.pk]), {"source": f"model.{failed.pk}"})
    assert "which failed part-way" in page.text
    assert "model-labelled, not human" in page.text
    with pytest.raises(Refusal, match="No such model"):
        Spec(safety_batch(project, 1), f"model.{old.pk}").settled()


def test_models_from_files_and_datasets_side_by_side_are_not_pooled(project):
    first, second = safety_batch(project, 1), safety_batch(project, 1)
    for name, value in (("one", "unsure"), ("two", "safe")):
        label(first.dataset.conversations.get(), value, annotator=name)
    run_of(second, "old", "unsure")
    run_of(second, "new", "unsafe")
    assert counts(Spec(first.dataset, "model")) == {"safe": 1}
    assert counts(Spec(first.dataset, "model", "dataset")) == {"safe": 1, "unsafe": 1}
