"""A model's runs over a batch.

A run's answers are ordinary Annotation rows with the source `model`, the run's batch and no assignment, also
on conversations outside the batch. `counted()` leaves them out: find them with `run.annotations()`.
"""

from collections.abc import Iterable
from decimal import ROUND_CEILING, Decimal

from django.core.validators import MinValueValidator
from django.db import models, transaction
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.models import Project
from annotation.models.answers import DELETE_RUN, Annotation, AnnotationQuerySet
from annotation.models.batches import Batch
from common.bounds import between, check_fields
from common.refusal import Refusal
from datasets.models import Conversation, Dataset
from jobs.models import Job, JobState


class Endpoint(models.Model):
    """One model on an OpenAI-compatible server."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="endpoints")
    name = models.CharField(max_length=100)
    base_url = models.CharField(max_length=500)
    model = models.CharField(max_length=200)
    sealed_key = models.TextField(blank=True)
    input_price = models.DecimalField(
        max_digits=10,
        decimal_places=4,
        default=0,
        help_text="A million tokens.",
        validators=[MinValueValidator(0)],
    )
    output_price = models.DecimalField(
        max_digits=10,
        decimal_places=4,
        default=0,
        help_text="A million tokens.",
        validators=[MinValueValidator(0)],
    )
    is_free = models.BooleanField(default=False)
    context_size = models.PositiveIntegerField(
        null=True, blank=True, help_text="In tokens.", validators=between(256, 10**8)
    )
    thinking_tokens = models.PositiveIntegerField(
        default=0, help_text="Added to the limit of every reply.", validators=between(0, 100_000)
    )
    learnt = models.JSONField(default=dict, blank=True, help_text="What the server takes. See learning.py.")
    created_at = models.DateTimeField(auto_now_add=True)

    has_unsaved_learning = False

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_endpoint_a_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("endpoints:edit", args=[self.pk])

    @property
    def has_key(self) -> bool:
        return bool(self.sealed_key)

    @property
    def is_priced(self) -> bool:
        """Otherwise no spending cap would hold."""
        return self.is_free or bool(self.input_price or self.output_price)


CONCURRENCY = 12
MAX_CAP = 10**6
PAUSED = "paused"


def suggested_cap(estimate: Decimal, dearest_request: Decimal) -> Decimal:
    """With room to set aside the most that a request can cost, or a small job would pause at once."""
    return min((2 * estimate + dearest_request).quantize(Decimal("0.01"), ROUND_CEILING), Decimal(MAX_CAP))


class ModelJob(models.Model):
    """Money is in the currency of the endpoint's prices."""

    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+", help_text="The latest.")
    concurrency = models.PositiveSmallIntegerField(
        default=CONCURRENCY, help_text="The most requests in flight at once.", validators=between(1, 64)
    )
    spending_cap = models.DecimalField(
        max_digits=20, decimal_places=10, default=0, validators=between(0, MAX_CAP)
    )
    spent = models.DecimalField(max_digits=20, decimal_places=10, default=0)
    reserved = models.DecimalField(
        max_digits=20, decimal_places=10, default=0, help_text="The most that requests in flight can cost."
    )
    tokens = models.PositiveBigIntegerField(default=0)
    failures_in_a_row = models.PositiveSmallIntegerField(default=0)
    waits_until = models.DateTimeField(null=True)
    left_out = models.JSONField(default=list, help_text="The sampling settings that its server refuses.")

    class Meta:
        abstract = True

    @property
    def is_busy(self) -> bool:
        return self.job is not None and not self.job.is_finished

    @property
    def is_paused(self) -> bool:
        """At its cap. The job has then cancelled itself, and unlike a lead it gives a reason."""
        return self.job is not None and self.job.state == JobState.CANCELLED and bool(self.job.error)

    @property
    def job_state(self) -> str | None:
        return PAUSED if self.is_paused else self.job.state if self.job else None

    @property
    def state(self) -> str:
        return self.job_state or JobState.DONE

    @property
    def state_in_words(self) -> str:
        return _("Paused at its cap") if self.is_paused else str(JobState(self.state).label)

    @property
    def sampling(self) -> dict[str, float]:
        """The settings that were asked for."""
        raise NotImplementedError

    @property
    def sent(self) -> dict[str, float | None]:
        return {name: None if name in self.left_out else value for name, value in self.sampling.items()}

    @property
    def sent_in_words(self) -> str:
        taken = {"temperature": _("temperature %.10g"), "seed": _("seed %d")}
        refused = {"temperature": _("no temperature (the model uses its own)"), "seed": _("no seed")}
        words = (refused[name] if value is None else taken[name] % value for name, value in self.sent.items())
        return ", ".join(words)

    def was_answered(self) -> bool:
        """Whether the server has replied to any of its requests, also before a Resume."""
        raise NotImplementedError

    def note_left_out(self, names: Iterable[str]) -> None:
        if new := set(names) - set(self.left_out):
            self.left_out = sorted([*self.left_out, *new])
            self.save(update_fields=["left_out"])

    def set_limits(self, spending_cap: float | Decimal | None = None, concurrency: int | None = None) -> None:
        """Before a job is queued. The caller saves."""
        if spending_cap is not None:
            self.spending_cap = round(Decimal(str(spending_cap)), 10)
        self.concurrency = concurrency or self.concurrency
        check_fields(self, ["spending_cap", "concurrency"])
        self.failures_in_a_row = 0

    @transaction.atomic
    def reserve(self, most: Decimal) -> bool:
        """Sets aside the most that a request can cost, if the cap has room for it."""
        self._lock()
        if most and self.spent + self.reserved + most > self.spending_cap:
            return False
        self.reserved += most
        self.save(update_fields=["reserved"])
        return True

    @transaction.atomic
    def settle(self, reserved: Decimal, cost: Decimal, tokens: int) -> None:
        self._lock()
        self.reserved -= reserved
        self.spent += cost
        self.tokens += tokens
        self.save(update_fields=["reserved", "spent", "tokens"])

    def _lock(self) -> None:
        row = type(self)._default_manager.select_for_update(no_key=True).filter(pk=self.pk)
        if (sums := row.values_list("spending_cap", "spent", "reserved", "tokens").first()) is None:
            raise Refusal(_("The run or probe was deleted."))
        self.spending_cap, self.spent, self.reserved, self.tokens = sums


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
    temperature = models.FloatField(default=0, validators=between(0, 2))
    seed = models.PositiveIntegerField(default=0, validators=between(0, 2**31 - 1))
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


class Probe(ModelJob):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="probes")
    endpoint = models.ForeignKey(Endpoint, models.SET_NULL, null=True, related_name="probes")
    model = models.CharField(max_length=200)
    framings = models.JSONField(help_text="Who is asking, besides the chat as it was.")
    samples = models.PositiveIntegerField(help_text="Replies under each framing.", validators=between(2, 10))
    temperature = models.FloatField(validators=between(0.1, 2))
    max_tokens = models.PositiveIntegerField(validators=between(8, 8000))
    calls = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return gettext_lazy("Probe %(number)d with %(model)s") % {"number": self.pk, "model": self.model}

    def get_absolute_url(self) -> str:
        return reverse("probing:detail", args=[self.pk])

    @property
    def sampling(self) -> dict[str, float]:
        return {"temperature": self.temperature}

    def was_answered(self) -> bool:
        return self.calls > 0

    @property
    def waiting(self) -> int:
        return self.turns.filter(state=ModelJobProgress.WAITING).count()


class ModelJobProgress(models.TextChoices):
    WAITING = "waiting", gettext_lazy("Waiting")
    STORED = "stored", gettext_lazy("Stored")
    SKIPPED = "skipped", gettext_lazy("Skipped")


class ProbedTurn(models.Model):
    probe = models.ForeignKey(Probe, models.CASCADE, related_name="turns")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    turn = models.PositiveIntegerField()
    state = models.CharField(max_length=20, choices=ModelJobProgress, default=ModelJobProgress.WAITING)
    note = models.TextField(blank=True)
    replies = models.JSONField(default=list, help_text="Paid for, and not yet masked. No page reads them.")
    within = models.FloatField(null=True)
    between = models.FloatField(null=True)

    class Meta:
        ordering = ["pk"]
