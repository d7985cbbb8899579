import uuid
from datetime import timedelta

from django.core.validators import MaxLengthValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.models.batches import Batch, BatchState
from annotation.models.studies import Participation, Study
from common.bounds import between
from common.refusal import Refusal
from datasets.models import Conversation, Upload
from jobs.models import Job

# Those at work when a collection closes may finish, so their unmasked text goes once they are this long away.
AWAY_AFTER_CLOSE = timedelta(hours=1)


class CollectionMode(models.TextChoices):
    DONATION = "donation", _("Donated chats")
    CHAT = "chat", _("Live role-play with a model")
    PAIRS = "pairs", _("Two people in persona")


class Collection(models.Model):
    """Makes a study's work step gather conversations into its batch's dataset. Each way adds its settings."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="collection")
    way = models.CharField(max_length=20, choices=CollectionMode)
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, related_name="collections")

    @property
    def settings_address(self) -> str:
        """The lead's page for the way's own settings."""
        return reverse(f"{self.way}:settings", args=[self.pk])

    @property
    def task(self) -> str:
        """For a participant, who must not learn of the conditions."""
        tasks: dict[str, object] = {
            CollectionMode.DONATION: _(
                "You will choose chats that you have had with an AI, hide what you wish in them, "
                "and answer questions about them."
            ),
            CollectionMode.CHAT: _(
                "You will chat with an AI model. What you write is sent to the service that runs it."
            ),
            CollectionMode.PAIRS: _(
                "You will chat with another participant, each playing a made-up person. "
                "They read what you write as you send it."
            ),
        }
        return str(tasks[self.way])


def collection_of(study: Study | None) -> Collection | None:
    """Free where the study was fetched with `select_related("collection")`."""
    return getattr(study, "collection", None)


def is_collection(batch: Batch) -> bool:
    return collection_of(getattr(batch, "study", None)) is not None


def refuse_collection(batch: Batch | None) -> None:
    """For an export or a release, which would be empty: such a batch has no items."""
    if batch and is_collection(batch):
        words = _(
            "This batch collects chats, and they are in the dataset “%(name)s” (id %(id)d). "
            "Choose that dataset instead."
        )
        raise Refusal(words % {"name": batch.dataset.name, "id": batch.dataset_id})


def is_left_after_close(last_active: str) -> models.Q:
    """A filter on rows that have a `participation`. `last_active` looks up when they were last there."""
    is_away = models.Q(**{f"{last_active}__lt": timezone.now() - AWAY_AFTER_CLOSE})
    return is_away & models.Q(participation__study__batch__state=BatchState.CLOSED)


class Handover(models.Model):
    """A conversation on its way into the dataset. The row stays, emptied, so that none is stored twice."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="handovers", db_index=False)
    key = models.CharField(max_length=64)
    participations = models.ManyToManyField(Participation, related_name="handovers")
    record = models.JSONField(null=True, help_text="Unmasked. Null once it is stored or withdrawn.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["collection", "key"], name="one_handover_a_key")]


class Contribution(models.Model):
    """Who gave a conversation, so that they can take it back. A pair's conversation has two."""

    participation = models.ForeignKey(Participation, models.CASCADE, related_name="contributions")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="contributions")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participation", "conversation"], name="one_contribution_each")
        ]


MOST_CHATS = 5


class DonationSettings(models.Model):
    collection = models.OneToOneField(Collection, models.CASCADE, primary_key=True, related_name="donation")
    least = models.PositiveSmallIntegerField(default=1, validators=between(1, MOST_CHATS))
    most = models.PositiveSmallIntegerField(default=MOST_CHATS, validators=between(1, MOST_CHATS))
    wanted = models.TextField(
        blank=True,
        help_text="Which chats to bring, in the lead's words.",
        validators=[MaxLengthValidator(4000)],
    )
    asks_method = models.BooleanField(default=False, help_text="Participants code their own tactics.")


class Answered(models.Model):
    """What the labelling page saves as it goes, under the names that an Assignment has."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    draft = models.JSONField(default=list)
    answers = models.JSONField(null=True, help_text="Once submitted. Not masked.")
    revision = models.PositiveIntegerField(default=0)
    writer = models.CharField(max_length=40, blank=True)
    turn_seconds = models.JSONField(default=dict)
    active_seconds = models.FloatField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class DonorProfile(Answered):
    """The questionnaire about the person. A copy goes with each chat that they give."""

    participation = models.OneToOneField(Participation, models.CASCADE, related_name="donor_profile")
    dropped_seconds = models.FloatField(default=0, help_text="Spent on chats that were then deleted.")
    hidden_words = models.JSONField(default=list, help_text="Hidden everywhere, in no chat that is left.")
    hidden_hashes = models.JSONField(default=list, help_text="Of what they hid in chats that are gone.")
    preview = models.JSONField(null=True, help_text="The masked records that would be given.")
    preview_digest = models.CharField(max_length=64, blank=True, help_text="Of what `preview` is made from.")
    preview_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    def get_absolute_url(self) -> str:
        return reverse("donation:about", args=[self.participation_id])


class ChatState(models.TextChoices):
    # Part of a send that the browser has not yet confirmed. No page shows it.
    SENDING = "sending", _("Being sent")
    MASKING = "masking", _("Being masked")
    CHECKING = "checking", _("Masks to check")
    REPORTING = "reporting", _("Questions to answer")
    READY = "ready", _("Ready to give")
    GIVEN = "given", _("Given")


ANSWERABLE = (ChatState.REPORTING, ChatState.READY)


class DonatedChat(Answered):
    """For its participant's eyes only. Once it is given, the row keeps no text and no answers."""

    participation = models.ForeignKey(Participation, models.CASCADE, related_name="donated_chats")
    state = models.CharField(max_length=20, choices=ChatState, default=ChatState.MASKING)
    source = models.CharField(max_length=20)
    digest = models.CharField(max_length=64, help_text="Tells the same chat if it is sent again.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    turns = models.JSONField(default=list, help_text="As sent, and then as the job masked them.")
    turn_count = models.PositiveIntegerField()
    masked_words = models.JSONField(default=list, help_text="What the job masked, which answers may repeat.")
    hidings = models.JSONField(default=list, help_text="The participant's own masks, in the order made.")
    version = models.PositiveIntegerField(default=0, help_text="Rises whenever `hidings` changes.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["participation", "digest"], name="no_donation_twice")]

    def get_absolute_url(self) -> str:
        name = "donation:report" if self.state in ANSWERABLE else "donation:masks"
        return reverse(name, args=[self.participation_id, self.pk])
