import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Annotator
from annotation.models.batches import Batch


class TrainingSource(models.TextChoices):
    SHIPPED = "shipped", _("The set that comes with the scheme")
    GOLD = "gold", _("This batch's gold")
    FILE = "file", _("An uploaded file")


class OwnTraining(models.Model):
    """What a batch trains on in place of the shipped set."""

    batch = models.OneToOneField(Batch, models.CASCADE, primary_key=True, related_name="own_training")
    source = models.CharField(max_length=20, choices=TrainingSource)
    file = models.TextField(blank=True, help_text="The uploaded YAML.")
    # Ids and no copy, so that a new mask or an erasure reaches the training too.
    golds = models.JSONField(default=dict, blank=True, help_text="Gold ids, by step.")


class Verdict(models.TextChoices):
    OPEN = "open", _("Not decided")
    PASSED = "passed", _("Passed")
    FAILED = "failed", _("Used every try")
    GRANTED = "granted", _("Granted by a lead")
    REVOKED = "revoked", _("Revoked by a lead")


class WorkerTraining(models.Model):
    """An annotator's training on one scheme, over all the project's batches. Changes lock this row."""

    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="trainings", db_index=False)
    scheme_key = models.CharField(max_length=60)
    has_practised = models.BooleanField(default=False)
    verdict = models.CharField(max_length=20, choices=Verdict, default=Verdict.OPEN)
    tries_used = models.PositiveSmallIntegerField(default=0)
    score = models.FloatField(null=True, help_text="Of the last try.")

    class Meta:
        db_table = "annotation_trainee"
        constraints = [models.UniqueConstraint(fields=["annotator", "scheme_key"], name="one_training_each")]

    @property
    def is_qualified(self) -> bool:
        return self.verdict in (Verdict.PASSED, Verdict.GRANTED)

    @property
    def is_barred(self) -> bool:
        return self.verdict in (Verdict.FAILED, Verdict.REVOKED)


class Attempt(models.Model):
    """One pass through the practice, or one try at the qualification. It holds no text."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    trainee = models.ForeignKey(WorkerTraining, models.CASCADE, related_name="attempts")
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="training_attempts")
    step = models.CharField(max_length=20)
    answers = models.JSONField(default=dict, help_text="Those submitted, by exercise.")
    marks = models.JSONField(default=dict, help_text="By exercise: [turn, question, is right].")
    feedback_on = models.CharField(max_length=40, blank=True, help_text="The exercise being looked over.")
    score = models.FloatField(null=True)
    started_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    # The exercise in hand, as in an Assignment.
    exercise = models.CharField(max_length=40, blank=True)
    opened_at = models.DateTimeField(default=timezone.now)
    draft = models.JSONField(default=list)
    revision = models.PositiveIntegerField(default=0)
    writer = models.CharField(max_length=40, blank=True)
    turn_seconds = models.JSONField(default=dict)
    counted_seconds = models.FloatField(default=0, help_text="Already added to the training time.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["trainee", "batch", "step"],
                condition=Q(finished_at=None),
                name="one_attempt_at_a_time",
            )
        ]

    @property
    def stamp(self) -> str:
        """Names the try and the exercise, so that a tab left behind cannot answer a later one."""
        return f"{self.pk.hex[:8]}-{self.exercise}"
