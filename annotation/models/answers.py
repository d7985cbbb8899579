from collections.abc import Collection

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from annotation.models.assignments import Assignment
from annotation.models.batches import Batch
from annotation.models.counted import LeftOut, counts
from datasets.models import Conversation

# The kind of job that removes a model's run with its annotations.
DELETE_RUN = "delete_model_run"


class AnnotationSource(models.TextChoices):
    WORKER = "worker", _("Worker")
    EXPERT = "expert", _("Expert")
    SELF_REPORT = "self_report", _("Self-report")
    IMPORTED = "imported", _("Imported")
    MODEL = "model", _("Model")


class AnnotationQuerySet(models.QuerySet["Annotation"]):
    def current(self) -> "AnnotationQuerySet":
        return self.filter(is_current=True)

    def counted(self, despite: Collection[str] = ()) -> "AnnotationQuerySet":
        """What `counted.py` says counts, less what a model's run made here, which is no rating."""
        return self.filter(counts(despite)).without_runs()

    def counted_with_runs(self, despite: Collection[str] = ()) -> "AnnotationQuerySet":
        return self.filter(counts(despite)).without_deleted_runs()

    def without_deleted_runs(self) -> "AnnotationQuerySet":
        """Leaves out what a job has yet to remove."""
        deleted = Annotation.objects.filter(pk=models.OuterRef("pk"), model_item__run__job__kind=DELETE_RUN)
        return self.exclude(Q(source=AnnotationSource.MODEL) & Q(models.Exists(deleted)))

    def without_runs(self) -> "AnnotationQuerySet":
        """A model's labels that came with a file have no batch, and stay."""
        return self.exclude(source=AnnotationSource.MODEL, batch__isnull=False)


class Annotation(models.Model):
    """One annotator's answers on one conversation. A revision is a new row, and the old one stays."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="annotations")
    # A key and a number, not a foreign key: imported labels may follow a scheme that is not here.
    scheme = models.CharField(max_length=200)
    scheme_version = models.PositiveIntegerField(null=True)
    annotator = models.CharField(max_length=200, help_text="A pseudonym, or the name that the file gave.")
    source = models.CharField(max_length=20, choices=AnnotationSource)
    batch = models.ForeignKey(Batch, models.RESTRICT, null=True, related_name="annotations", db_index=False)
    assignment = models.ForeignKey(Assignment, models.CASCADE, null=True, related_name="annotations")
    is_current = models.BooleanField(default=True)
    is_surplus = models.BooleanField(default=False)
    # Its paid submission was returned or timed out. `left_out` says whether it counts.
    is_handed_back = models.BooleanField(default=False, db_default=False)
    left_out = models.CharField(
        max_length=20, choices=LeftOut, blank=True, default="", db_default="", help_text="As its submission."
    )
    is_excluded = models.BooleanField(default=False, db_default=False)
    is_gold = models.BooleanField(default=False, db_default=False, help_text="Of a gold item, in no slot.")
    is_by_members_token = models.BooleanField(
        default=False, db_default=False, help_text="A member sent it over REST, and not from the page."
    )
    meta = models.JSONField(default=dict)
    awaits_masking = models.BooleanField(
        default=False, db_default=False, help_text="Its free text is still to be seen by the name model."
    )
    text_digest = models.CharField(
        max_length=64, default="", db_default="", help_text="Of its free text as sent, to tell a repeat."
    )
    is_announced = models.BooleanField(default=False, db_default=False, help_text="It is in the feed.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = AnnotationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["assignment"], condition=Q(is_current=True), name="one_current_revision"
            )
        ]
        indexes = [
            models.Index(fields=["conversation"], condition=Q(awaits_masking=True), name="awaiting_masking"),
            models.Index(fields=["batch", "id"], name="annotations_in_order"),
            models.Index(fields=["assignment"], condition=Q(meta__has_key="pasted"), name="with_pasted_text"),
            models.Index(
                fields=["conversation"],
                condition=Q(source__in=["model", "self_report"]),
                name="second_sources",
            ),
            models.Index(
                fields=["batch", "id"],
                condition=Q(is_announced=False, assignment__isnull=False),
                name="unannounced",
            ),
        ]


class Label(models.Model):
    """One answer. `turn` is null for an answer about the whole conversation."""

    annotation = models.ForeignKey(Annotation, models.CASCADE, related_name="labels")
    turn = models.PositiveIntegerField(null=True)
    question = models.CharField(max_length=200)
    # JSON as text: SQLite would turn the 5.0 of a JSON column into 5, and equal values must group alike.
    value = models.TextField()


class PendingReason(models.Model):
    """A reason for a skip or a flag, held here until the name model has seen it. No page reads this."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="pending_reasons")
    flag_kind = models.CharField(max_length=20, blank=True, help_text="Empty for a skip.")
    text = models.TextField()


class Resolution(models.Model):
    """A settled answer, kept beside the answers that it settles."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="resolutions")
    batch = models.ForeignKey(Batch, models.CASCADE, null=True, related_name="resolutions")
    scheme = models.CharField(max_length=200)
    turn = models.PositiveIntegerField(null=True)
    question = models.CharField(max_length=200)
    value = models.TextField(help_text="JSON, as in a label.")
    method = models.CharField(max_length=200, blank=True)
    confidence = models.FloatField(null=True)
    extra = models.TextField(default="{}", help_text="JSON: what a file gave that fits no other column.")

    class Meta:
        indexes = [
            models.Index(fields=["batch", "question", "conversation"], name="resolutions_in_order"),
            models.Index(
                fields=["conversation", "question"],
                condition=Q(method__in=["adjudicated", "ambiguous"]),
                name="resolved_by_hand",
            ),
        ]
