"""Batches and annotations made directly, as the workbench would leave them."""

from annotation.models import Annotation, Batch, Item, Label
from annotation.schemes.catalogue import freeze_scheme
from common.bulk import as_json

MOTIVE = [(0, "motive", "convo"), (1, "naturalness", "nat")]


def make_batch(dataset, conversations=None, name="Round one", scheme="crd"):
    """Workers meet the conversations in the reverse of the dataset's order."""
    project = dataset.project
    batch = Batch.objects.create(
        project=project, dataset=dataset, name=name, scheme=freeze_scheme(project, scheme)
    )
    chosen = list(dataset.conversations.order_by("pk") if conversations is None else conversations)
    Item.objects.bulk_create(
        Item(batch=batch, conversation=conversation, position=position)
        for position, conversation in enumerate(reversed(chosen))
    )
    return batch


def annotate(conversation, annotator="a-1", answers=MOTIVE, batch=None, **fields):
    defaults = {"scheme": "crd", "source": "imported"}
    if batch:
        defaults = {"scheme": batch.scheme.key, "scheme_version": batch.scheme.version, "source": "worker"}
    annotation = Annotation.objects.create(
        conversation=conversation, annotator=annotator, batch=batch, **defaults | fields
    )
    Label.objects.bulk_create(
        Label(annotation=annotation, turn=turn, question=question, value=as_json(value))
        for turn, question, value in answers
    )
    return annotation
