from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from accounts.models import Project, User
from accounts.secrets import new_secret
from jobs.models import Job


class MaskingMode(models.TextChoices):
    FULL = "full", _("Full")
    PATTERNS = "patterns", _("Patterns only")
    OFF = "off", _("Off")


class NoteKind(models.TextChoices):
    SKIPPED = "skipped", _("Skipped")
    ALTERED = "altered", _("Altered")
    KEPT = "kept", _("Kept")
    DUPLICATE = "duplicate", _("Duplicate")


class DatasetManager(models.Manager["Dataset"]):
    def get_queryset(self) -> models.QuerySet["Dataset"]:
        return super().get_queryset().filter(deleted_at=None)


class Dataset(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    name = models.CharField(_("name"), max_length=200)
    masking = models.CharField(_("masking"), max_length=20, choices=MaskingMode, default=MaskingMode.FULL)
    always_mask = models.JSONField(_("always mask"), default=list, blank=True)
    never_mask = models.JSONField(_("never mask"), default=list, blank=True)
    erased_phrases = models.JSONField(default=list, help_text="Hashes of erased entries of `always_mask`.")
    masks_places = models.BooleanField(_("mask places and organisations"), default=False)
    masks_public_names = models.BooleanField(_("mask public figures"), default=False)
    has_old_masks = models.BooleanField(
        default=False, help_text="Release 0.1.0 masked some of it, and nothing has since."
    )
    requires_review = models.BooleanField(_("review the masks before labelling"), default=False)
    keep_originals_days = models.PositiveIntegerField(
        _("days to keep the originals"), null=True, blank=True, default=30
    )
    originals_purged_through = models.DateTimeField(
        null=True, editable=False, help_text="No conversation that came by then gets a new original."
    )
    # Keys the fingerprints, so that a guessed original cannot be checked against a shown one.
    salt = models.CharField(max_length=40, default=new_secret, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True, editable=False, help_text="A job is removing its rows.")

    objects = DatasetManager()
    all_objects = models.Manager["Dataset"]()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:detail", args=[self.pk])


class Upload(models.Model):
    """One file's import. The file itself is deleted when the job ends, unless it waits for the model."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="uploads")
    job = models.OneToOneField(Job, models.CASCADE, null=True, related_name="upload")
    name = models.CharField(max_length=255)
    file = models.FileField(upload_to="uploads/", blank=True)
    size = models.BigIntegerField(default=0)
    format = models.CharField(max_length=40, blank=True)
    options = models.JSONField(default=dict, help_text="For its reader, such as a table's columns.")
    companions = models.JSONField(default=list, help_text="The stored and given names of files sent with it.")
    masking = models.CharField(max_length=20, choices=MaskingMode, blank=True)
    lacks_model = models.BooleanField(default=False, help_text="Its job stopped for want of the name model.")
    language_warning = models.TextField(blank=True, help_text="From release 0.1.0, until Mask again.")
    conversation_count = models.PositiveIntegerField(default=0)
    turn_count = models.PositiveIntegerField(default=0)
    mask_count = models.PositiveIntegerField(default=0)
    duplicate_count = models.PositiveIntegerField(default=0)
    kept_out_count = models.PositiveIntegerField(default=0, help_text="Skipped because of an erasure.")
    erased_count = models.PositiveIntegerField(default=0, help_text="Imported, and erased since.")
    # Where a job that died takes up again.
    is_read = models.BooleanField(default=False)
    masked_through = models.BigIntegerField(default=0, help_text="The pk of the last conversation masked.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:upload", args=[self.pk])


class UploadNote(models.Model):
    """A line of the import report."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="notes")
    line = models.PositiveIntegerField()
    kind = models.CharField(max_length=20, choices=NoteKind)
    message = models.TextField()
    fingerprint = models.CharField(max_length=64, db_default="", help_text="Of what an erasure kept out.")
    allowed_at = models.DateTimeField(null=True, help_text="When a lead said that it is someone else's.")


class ImportDraft(models.Model):
    """Files that were sent together and wait for their sender's word. Nobody else may see them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, related_name="drafts")
    new_dataset = models.JSONField(default=dict, help_text="The settings of the dataset to make, if any.")
    created_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    folder = models.CharField(max_length=100)
    is_discarded = models.BooleanField(default=False, help_text="By an erasure or a purge. It has no files.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        db_table = "datasets_draft"

    def get_absolute_url(self) -> str:
        return reverse("datasets:draft", args=[self.pk])


class DraftFile(models.Model):
    draft = models.ForeignKey(ImportDraft, models.CASCADE, related_name="files")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=255)
    stored_name = models.CharField(max_length=100)
    size = models.BigIntegerField()
    format = models.CharField(max_length=40, blank=True, help_text="The lead's choice, if they made one.")
    options = models.JSONField(default=dict)
    preview = models.JSONField(null=True, help_text="Holds unmasked text.")


class OwedDeletion(models.Model):
    """A stored file, or a folder if the name ends in a slash, that must go and may still be there."""

    name = models.CharField(max_length=255)
    created_at = models.DateTimeField(auto_now_add=True)


class Review(models.TextChoices):
    OPTIONAL = "optional", _("Not reviewed")
    NEEDED = "needed", _("Waiting for review")
    FLAGGED = "flagged", _("Flagged for personal data")
    DONE = "done", _("Reviewed")


WITHHELD = (Review.NEEDED, Review.FLAGGED)
REVIEW_ORDER = (Review.FLAGGED, Review.NEEDED, Review.OPTIONAL, Review.DONE)
REVIEW_RANK = models.Case(
    *(models.When(review=state.value, then=at) for at, state in enumerate(REVIEW_ORDER))
)
# Sorts after every confidence: nothing in the conversation was masked, or nearly.
NO_DOUBT = 2.0
CERTAINTY = Coalesce("least_confidence", NO_DOUBT)


def withheld(via: str = "") -> models.Q:
    """What no worker, model or file may have. `via` is the way to it, such as "item__conversation__"."""
    return models.Q(**{f"{via}review__in": WITHHELD}) | models.Q(**{f"{via}is_left_out": True})


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def ready(self) -> "ConversationQuerySet":
        return self.filter(is_ready=True)

    def released(self) -> "ConversationQuerySet":
        """What workers and exports may have."""
        return self.ready().exclude(withheld())

    def counted(self) -> "ConversationQuerySet":
        return self.ready().filter(is_left_out=False)

    def left_out(self) -> "ConversationQuerySet":
        return self.filter(is_left_out=True)


class Conversation(models.Model):
    """Holds masked text only. Nobody may see it until `is_ready`."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="conversations", db_index=False)
    upload = models.ForeignKey(Upload, models.CASCADE, null=True, related_name="conversations")
    name = models.CharField(max_length=255, help_text="The `id` of files and exports.")
    has_own_id = models.BooleanField(db_default=True, help_text="False where its file gave it no id.")
    line = models.PositiveIntegerField(null=True, help_text="Where it starts in its file.")
    fingerprint = models.CharField(max_length=64)
    labels_fingerprint = models.CharField(max_length=64, db_default="", help_text="Of its file's labels.")
    # See hashes.py. They are of the conversation as its file had it.
    id_hash = models.CharField(max_length=32, db_default="")
    text_hash = models.CharField(max_length=32, db_default="")
    person_hash = models.CharField(max_length=32, db_default="")
    is_ready = models.BooleanField(default=False)
    is_left_out = models.BooleanField(
        default=False, db_default=False, help_text="It was given in a submission that does not count."
    )
    meta = models.JSONField(default=dict)
    personas = models.JSONField(default=list)
    contributor = models.JSONField(null=True)
    turn_count = models.PositiveIntegerField(default=0)
    mask_count = models.PositiveIntegerField(default=0)

    review = models.CharField(
        max_length=20, choices=Review, default=Review.OPTIONAL, db_default=Review.OPTIONAL
    )
    least_confidence = models.FloatField(null=True, help_text="Of its masks, and of what was nearly masked.")

    objects = ConversationQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["dataset", "id"], name="conversations_in_order"),
            models.Index(
                fields=["dataset", "turn_count"], condition=models.Q(is_ready=True), name="by_length"
            ),
            models.Index(
                "dataset",
                REVIEW_RANK,
                CERTAINTY,
                "id",
                condition=models.Q(is_ready=True),
                name="review_queue",
            ),
            models.Index(
                fields=["dataset"], condition=models.Q(review__in=["needed", "flagged"]), name="withheld"
            ),
            models.Index(fields=["id"], condition=models.Q(is_left_out=True), name="left_out"),
        ]
        # The dataset comes second, so that an import's look-ups cannot be planned as a walk through it.
        constraints = [
            models.UniqueConstraint(fields=["name", "dataset"], name="one_conversation_a_name"),
            models.UniqueConstraint(fields=["fingerprint", "dataset"], name="no_conversation_twice"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("datasets:conversation", args=[self.pk])


class Turn(models.Model):
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns", db_index=False)
    index = models.PositiveIntegerField()
    role = models.CharField(max_length=10)
    speaker = models.TextField(null=True)  # noqa: DJ001 - the JSONL tells no speaker from an empty one
    text = models.TextField()
    masks = models.JSONField(default=list)
    alternatives = models.JSONField(default=list)
    meta = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "index"], name="one_turn_an_index")]


class Original(models.Model):
    """A conversation's record before masking, kept only where masking changed it. For the privacy role."""

    conversation = models.OneToOneField(
        Conversation, models.CASCADE, primary_key=True, related_name="original"
    )
    record = models.JSONField()
    hidden = models.JSONField(null=True, help_text='By "turn.version", the text under each of its masks.')


class PassedTexts(models.Model):
    """Digests of the conversation's texts in which the name model found nothing more to mask."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True, related_name="+")
    digests = models.TextField()


class ChangeCount(models.Model):
    """See versions.py. Only triggers write it. It has no foreign keys, whose checks would take locks."""

    pk = models.CompositePrimaryKey("dataset", "batch", "part", "session")
    dataset = models.BigIntegerField()
    batch = models.BigIntegerField(help_text="0 for the whole dataset.")
    part = models.CharField(max_length=20)
    session = models.IntegerField(help_text="The Postgres process that writes this row, or 0.")
    changes = models.BigIntegerField()


class StoredCount(models.Model):
    """See stored_counts.py. It may hold metadata keys, but no chat text."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=200)
    fingerprint = models.TextField(blank=True)
    value = models.TextField(default="null", help_text="JSON.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "key"], name="one_row_a_count")]


class ErasedFingerprint(models.Model):
    """Tells an erased conversation if it comes again. It outlives its dataset, and so has its salt."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    salt = models.CharField(max_length=40)
    fingerprint = models.CharField(max_length=64)


class ProjectSecret(models.Model):
    """Keys the hashes of hashes.py."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    secret = models.CharField(max_length=40, default=new_secret)


class ErasedConversation(models.Model):
    """Tells an erased conversation if it comes again in another form. It may have several rows."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    id_hash = models.CharField(max_length=32)
    text_hash = models.CharField(max_length=32)
    person_hash = models.CharField(max_length=32)
    has_unique_text = models.BooleanField(help_text="Its text is enough to tell it by.")
    is_known_masked = models.BooleanField(help_text="Its text is known only as masking left it.")
    turn_hashes = models.JSONField(default=list, help_text="They tell it when a few turns were edited.")
    created_at = models.DateTimeField(auto_now_add=True)


class AccountLink(models.Model):
    """An account export's account had this chat, or a lead gave its owner this name. See hashes.py."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="account_links")
    account_hash = models.CharField(max_length=32)
    other_hash = models.CharField(max_length=32)
    is_name = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["upload", "account_hash", "other_hash"], name="one_account_link")
        ]


class ErasedPerson(models.Model):
    """One of the ids of someone who was erased."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    person_hash = models.CharField(max_length=32)
    created_at = models.DateTimeField(auto_now_add=True)
