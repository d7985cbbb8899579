import pytest

from annotation.labelling.batches.lifecycle import update_batch
from annotation.models.batches import Batch
from annotation.web.batches.forms import ChangeBatchForm
from common.refusal import Refusal
from tests.factories.labelling import make_batch


def test_a_form_shows_the_models_bounds_and_leaves_its_row_alone(project):
    batch = make_batch(project, raters=2)
    form = ChangeBatchForm({"name": "Other", "raters": 5, "lease_minutes": 10}, batch=batch)
    assert 'min="1" max="100"' in str(form["raters"])
    assert form.is_valid()
    assert batch.raters == 2


def test_a_stored_value_beyond_the_bounds_does_not_stop_another_change(project):
    batch = make_batch(project)
    Batch.objects.update(instructions="x" * 20_001)
    update_batch(batch, actor=None, cap=4)
    assert Batch.objects.get().cap == 4
    with pytest.raises(Refusal, match=r"Instructions: .* at most 20000"):
        update_batch(batch, actor=None, instructions="y" * 20_001)
