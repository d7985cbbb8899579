"""Each of a project, a dataset and a batch says what to do now, and offers only the pages that it has."""

import re

from django.urls import reverse

from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import close_batch, open_batch, pause_batch
from annotation.labelling.batches.progress import ratings_of
from annotation.web.batches.views.project import later_step
from tests.factories.collections import make_collection
from tests.factories.datasets import make_dataset
from tests.factories.labelling import enrol, fresh, label_next, make_batch

FOR_LABELLING = [
    "agreement:overview",
    "consensus:overview",
    "adjudication:queue",
    "gold:list",
    "workers:list",
    "model_labels:overview",
    "reports:batch",
]


def next_step(client, thing):
    return re.search("<h2>Next: (.*?)</h2>", client.get(thing.get_absolute_url()).text)[1]


def test_the_next_step_follows_the_work(project, lead, page_as):
    client, dataset = page_as(lead), make_dataset(project, 1, 2)
    assert next_step(client, dataset) == "make a batch"
    batch = create_batch(dataset=dataset, name="Pilot", scheme="crd", raters=2, actor=lead)
    assert next_step(client, dataset) == "follow the labelling"

    def steps():
        return next_step(client, batch), later_step(project, ratings_of([fresh(batch)])).title

    assert steps() == ("open the batch", "Next: open “Pilot”")
    open_batch(batch, actor=lead)
    assert steps() == ("bring in workers", "Next: follow “Pilot”")
    label_next(enrol(batch))
    assert steps() == ("check that workers agree", "Next: follow “Pilot”")
    label_next(enrol(batch))
    assert steps() == ("check and export the labels", "Next: export and close “Pilot”")
    pause_batch(batch, actor=lead)
    assert steps() == ("resume or close the batch", "Next: resume or close “Pilot”")
    close_batch(batch, actor=lead)
    assert steps() == ("export the labels", "Next: make a release")


def test_a_collection_has_no_pages_about_raters(project, lead, page_as):
    client, batch = page_as(lead), make_collection(project, lead, "donation").study.batch
    page = client.get(batch.get_absolute_url()).text
    assert "Next: bring in participants" in page
    for address in (reverse(name, args=[batch.pk]) for name in FOR_LABELLING):
        assert address not in page
        assert client.get(address).status_code == 404


def test_exports_start_from_the_newest_batch_with_work(project, lead, page_as):
    client, batch = page_as(lead), make_batch(project, 1)
    make_collection(project, lead, "donation")

    def chosen():
        return client.get(reverse("exports:list", args=[project.pk])).context["form"]["subject"].value()

    assert chosen() == f"dataset-{batch.dataset_id}"
    label_next(enrol(batch))
    assert chosen() == f"batch-{batch.pk}"
