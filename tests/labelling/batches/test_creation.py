from collections import Counter

import pytest

from accounts.models import AuditEvent
from annotation.labelling.batches.creation import BY_FILE, create_batch
from annotation.models.batches import Batch
from annotation.schemes.catalogue import available_schemes
from common.refusal import Refusal
from datasets.models import Upload
from jobs.models import Job
from tests.factories.datasets import make_dataset


def create(dataset, **settings):
    return create_batch(**{"dataset": dataset, "name": "First", "scheme": "crd", "actor": None} | settings)


def order(batch):
    return list(batch.items.order_by("position").values_list("conversation__name", flat=True))


def test_a_batch_has_a_free_slot_for_each_rating_and_a_join_link(project, lead):
    batch = create(make_dataset(project, 4), actor=lead)
    assert (batch.state, batch.scheme.key) == ("draft", "crd")
    assert sorted(order(batch)) == ["c0", "c1", "c2", "c3"]
    assert len({item.alias for item in batch.items.all()}) == 4
    for item in batch.items.all():
        assert list(item.slots.values_list("position", "holder", "is_filled")) == 3 * [
            (item.position, None, False)
        ]
    assert batch.join_links.get().admits
    assert AuditEvent.objects.get(action="batch.created").actor == lead


def test_conversations_that_are_not_masked_yet_stay_out(project):
    dataset = make_dataset(project, 3)
    dataset.conversations.filter(name="c1").update(is_ready=False)
    assert sorted(order(create(dataset))) == ["c0", "c2"]


def test_a_seed_fixes_the_order_on_any_database(project):
    dataset = make_dataset(project, 6)
    assert order(create(dataset, seed=0)) == ["c4", "c2", "c1", "c0", "c5", "c3"]
    unseeded = create(dataset, sample_size=4)
    assert order(create(make_dataset(project, 6), sample_size=4, seed=unseeded.seed)) == order(unseeded)


def test_a_sample_keeps_the_shares_of_a_metadata_key(project):
    metas = 10 * [{"0": "a"}] + 6 * [{"0": ["b"]}] + 4 * [{}]
    batch = create(make_dataset(project, 20, meta=metas.__getitem__), sample_size=10, stratify_by="0")
    shares = Counter(str(meta.get("0")) for meta in batch.items.values_list("conversation__meta", flat=True))
    assert shares == {"a": 5, "['b']": 3, "None": 2}


def test_a_sample_keeps_the_shares_of_the_files(project):
    dataset = make_dataset(project, 12)
    dataset.conversations.update(upload=Upload.objects.create(dataset=dataset, name="big.csv"))
    small = Upload.objects.create(dataset=dataset, name="small.csv")
    dataset.conversations.filter(name__in=["c0", "c1", "c2"]).update(upload=small)
    batch = create(dataset, sample_size=4, stratify_by=BY_FILE)
    files = batch.items.values_list("conversation__upload__name", flat=True)
    assert Counter(files) == {"big.csv": 3, "small.csv": 1}


def test_a_schemes_option_can_be_turned_on(project):
    scheme = next(scheme for scheme in available_schemes(project) if scheme.options)
    option = next(iter(scheme.options))
    assert create(make_dataset(project), scheme=scheme.key, options=[option, option]).options == [option]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"scheme": "tarot"}, "no such scheme"),
        ({"options": ["sparkle"]}, "no option “sparkle”"),
        ({"sample_size": 4}, "from 1 to 3"),
        ({"sample_size": 0}, "from 1 to 3"),
        ({"stratify_by": "model"}, "Give a sample size"),
        ({"stratify_by": "model", "sample_size": 2}, "metadata key “model”"),
        ({"raters": 0}, "Raters for each conversation: .* equal to 1"),
        ({"cap": 0}, "for one worker: .* equal to 1"),
        ({"seed": 2**63}, "Seed: .* less than"),
        ({"name": "  "}, "Name: .* blank"),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(project, settings, words):
    with pytest.raises(Refusal, match=words):
        create(make_dataset(project), **settings)
    assert not Batch.objects.exists()


def test_an_empty_dataset_is_refused(project):
    with pytest.raises(Refusal, match="has no conversations"):
        create(make_dataset(project, 0))


def test_a_batch_waits_for_a_running_import(project):
    dataset = make_dataset(project)
    Upload.objects.create(dataset=dataset, job=Job.objects.create(project=project, kind="import"))
    with pytest.raises(Refusal, match="still running"):
        create(dataset)
    Job.objects.update(state="failed")
    assert create(dataset).items.count() == 3
