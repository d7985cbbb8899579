"""A model's runs over a batch.

A run's answers are ordinary Annotation rows with the source `model`, the run's batch and no assignment, also
on conversations outside the batch. `counted()` leaves them out: find them with `run.annotations()`.
"""

from django.db import models
from django.urls import reverse

from annotation.answers.models import DELETE_RUN, Annotation, AnnotationQuerySet
from annotation.batches.models import Batch
from annotation.endpoints.models import Endpoint
from annotation.model_jobs.models import ModelJob
from datasets.models import Conversation
from jobs.models import Job


class ModelRunManager(models.Manager["ModelRun"]):
    def get_queryset(self) -> models.QuerySet["ModelRun"]:
        """Without those that a job is deleting."""
        deletion = Job.objects.filter(pk=models.OuterRef("job"), kind=DELETE_RUN)
        return super().get_queryset().exclude(models.Exists(deletion))


class ModelRun(ModelJob):
    """One model with one set of settings. `batch.model_runs` lists them."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="model_runs")
    endpoint = models.ForeignKey(Endpoint, models.SET_NULL, null=True, related_name="+")
    model = models.CharField(max_length=200, help_text="The endpoint's, when the run began.")
    covers_dataset = models.BooleanField(default=False, help_text="It labels the rest of the dataset too.")
    temperature = models.FloatField(default=0)
    seed = models.PositiveIntegerField(default=0)
    may_send_unmasked = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ModelRunManager()
    all_objects = models.Manager["ModelRun"]()

    def __str__(self) -> str:
        """The annotator of its annotations. The number keeps two runs of one model apart."""
        return f"{self.model[:170]} (run {self.pk})"

    def get_absolute_url(self) -> str:
        return reverse("model_labels:overview", args=[self.batch_id]) + f"#run-{self.pk}"

    @property
    def sampling(self) -> dict[str, float]:
        return {"temperature": self.temperature, "seed": self.seed}

    def was_answered(self) -> bool:
        return self.annotations().exists() or self.replies.exists()

    def annotations(self) -> AnnotationQuerySet:
        """One for each item that it labelled: a conversation, or in a batch with windows each window."""
        return Annotation.objects.filter(model_item__run=self)


class ModelReply(models.Model):
    """A reply to one of an item's several requests. It is deleted once the item is settled."""

    run = models.ForeignKey(ModelRun, models.CASCADE, related_name="replies")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    start = models.PositiveIntegerField(default=0)
    digest = models.CharField(max_length=64, help_text="Of the request, which a new mask changes.")
    text = models.TextField(help_text="Paid for, and not yet masked. No page reads it.")
    is_cut_off = models.BooleanField(default=False)
    meta = models.JSONField(default=dict, help_text="The settings that the server took, and its model.")


class ModelItem(models.Model):
    """What came of one item: an annotation, or else a problem. An item with no row is still to do."""

    run = models.ForeignKey(ModelRun, models.CASCADE, related_name="items", db_index=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    start = models.PositiveIntegerField(default=0)
    annotation = models.OneToOneField(Annotation, models.CASCADE, null=True, related_name="model_item")
    problem = models.TextField(blank=True, help_text="Never quotes the chat or the model.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "conversation", "start"], name="one_try_an_item")
        ]
