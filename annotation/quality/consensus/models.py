from django.db import models
from django.utils.translation import gettext_lazy as _

from annotation.batches.figure_models import CachedStatistics
from annotation.batches.models import Batch
from datasets.models import Conversation

# The methods of the resolutions that a person made. An ambiguous one has the value null.
BY_HAND = ("adjudicated", "ambiguous")
LOW_CONFIDENCE = 0.8
# No vote can merge these, so they go to a reviewer even where the raters agree. Every other type is voted on.
ALWAYS_REVIEWED = ("spans", "text", "group")


class Method(models.TextChoices):
    DAWID_SKENE = "dawid-skene", _("Dawid-Skene")
    MAJORITY = "majority", _("Majority")


class Consensus(CachedStatistics):
    """A batch's method, and what its resolutions were last made from. Writers of those lock this row."""

    batch = models.OneToOneField(Batch, models.CASCADE, related_name="consensus")
    method = models.CharField(max_length=20, choices=Method, default=Method.DAWID_SKENE)
    # JSON as text, since Postgres would reorder the questions.
    summary = models.TextField(default="{}")


class Reason(models.TextChoices):
    TIE = "tie", _("Tie")
    MISFIT = "misfit", _("Does not fit the scheme")
    MANUAL = "manual", _("Needs a person")
    UNANSWERED = "unanswered", _("No rater was asked")
    PARENT = "parent", _("Waits for an earlier question")
    MOOT = "moot", _("Adjudicated, but no longer asked")


class Unresolved(models.Model):
    """A question on a turn that the votes did not settle. It holds no free text."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="unresolved")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="unresolved")
    turn = models.PositiveIntegerField(null=True)
    question = models.CharField(max_length=200)
    reason = models.CharField(max_length=20, choices=Reason)
    extra = models.TextField(default="{}", help_text="JSON: the votes, as in a resolution.")

    class Meta:
        indexes = [
            models.Index(fields=["batch", "question", "conversation"], name="unresolved_in_order"),
            models.Index(fields=["conversation"], condition=models.Q(reason="moot"), name="moot"),
        ]
