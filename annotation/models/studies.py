from decimal import Decimal
from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Annotator, Project, UnsentMail
from accounts.secrets import new_secret
from annotation.models.batches import Batch, Enrolment
from annotation.models.counted import STOPS_WORK, LeftOut
from common.bounds import between


class Platform(models.TextChoices):
    LINK = "link", _("A plain link")
    PROLIFIC = "prolific", _("Prolific")
    CONNECT = "connect", _("CloudResearch Connect")
    OTHER = "other", _("Another platform")
    INVITED = "invited", _("An invitation list")


class Outcome(models.TextChoices):
    """How a participation ended. Each has a code of its own."""

    COMPLETED = "completed", _("Finished")
    NO_CONSENT = "no_consent", _("Declined consent")
    SCREENED_OUT = "screened_out", _("Did not qualify")
    FAILED_CHECKS = "failed_checks", _("Failed attention checks")
    NO_WORK = "no_work", _("Found no work")
    WITHDREW = "withdrew", _("Withdrew")


class Verification(models.TextChoices):
    """What shows that a Prolific submission is real, or that it is not. Empty until it is checked."""

    SIGNED_LINK = "signed_link", _("Confirmed by a signed link")
    TOKEN = "token", _("Confirmed with the token")
    FILE = "file", _("Confirmed by Prolific's file")
    VOUCHED = "vouched", _("A lead vouches for it")
    NOT_LISTED = "not_listed", _("Prolific lists no such submission in this study")
    OTHER_PERSON = "other_person", _("On Prolific this submission is someone else's")


CONFIRMED = (Verification.SIGNED_LINK, Verification.TOKEN, Verification.FILE)
DENIED = (Verification.NOT_LISTED, Verification.OTHER_PERSON)
# A finished submission takes a place until it is handed back or left out.
TAKES_PLACE = Q(outcome=Outcome.COMPLETED, handed_back_at=None) & (Q(left_out="") | Q(keeps_place=True))


class Step(models.TextChoices):
    """In the order that they come. A study leaves out those that are off."""

    CONSENT = "consent", _("Consent")
    INSTRUCTIONS = "instructions", _("Instructions")
    PRACTICE = "practice", _("Practice")
    QUALIFICATION = "qualification", _("Qualification")
    WORK = "work", _("Work")
    SURVEY = "survey", _("Survey")
    END = "end", _("Done")


class ConsentText(models.Model):
    """Never changed: new words are a new version."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="consent_texts")
    version = models.PositiveIntegerField()
    text = models.TextField(_("consent text"), help_text="Markdown.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "version"], name="one_consent_a_version")]


MONEY = between(0, 100_000)


class Study(models.Model):
    """How a batch recruits, trains and pays. A batch without one hands out work straight from its link."""

    batch = models.OneToOneField(Batch, models.CASCADE, primary_key=True, related_name="study")

    platform = models.CharField(_("platform"), max_length=20, choices=Platform, default=Platform.LINK)
    platform_study_id = models.CharField(_("the study's id on the platform"), max_length=100, blank=True)
    parameters = models.JSONField(
        default=dict, blank=True, help_text="URL parameter names, by `participant`, `submission` and `study`."
    )
    requires_signed_link = models.BooleanField(_("accept signed links only"), default=False)
    endings = models.JSONField(default=dict, blank=True, help_text='By outcome: {"code": ..., "url": ...}.')

    consent = models.ForeignKey(ConsentText, models.RESTRICT, null=True, blank=True, related_name="+")
    shows_instructions = models.BooleanField(_("show instructions"), default=True)
    has_practice = models.BooleanField(_("practice with feedback"), default=True)
    pass_mark = models.FloatField(_("pass mark"), null=True, blank=True, help_text="Null: no qualification.")
    tries = models.PositiveSmallIntegerField(
        _("tries at the qualification"), default=2, validators=between(1, 10)
    )
    attention_checks = models.PositiveSmallIntegerField(
        _("attention checks in a participation"), default=0, validators=between(0, 20)
    )
    failures_to_stop = models.PositiveSmallIntegerField(
        _("failed checks that end it"), default=2, validators=between(1, 20)
    )
    survey = models.JSONField(default=list, blank=True, help_text="The exit survey's questions.")

    quota_turns = models.PositiveIntegerField(
        _("turns in a participation"), null=True, blank=True, validators=between(1, 100_000)
    )
    quota_minutes = models.PositiveIntegerField(
        _("minutes of work in a participation"), null=True, blank=True, validators=between(1, 600)
    )
    seconds_per_turn = models.FloatField(
        _("estimated seconds for a turn"), default=12, validators=between(0.5, 3600)
    )
    places = models.PositiveIntegerField(_("places"), null=True, blank=True, validators=between(1, 1_000_000))
    submissions_each = models.PositiveSmallIntegerField(
        _("participations for one person"), default=1, validators=between(1, 1000)
    )

    currency = models.CharField(_("currency"), max_length=3, default="USD")
    reward = models.DecimalField(
        _("pay for a participation"), max_digits=10, decimal_places=2, default=Decimal(0), validators=MONEY
    )
    minimum_hourly = models.DecimalField(
        _("the platform's minimum for an hour"),
        max_digits=10,
        decimal_places=2,
        default=Decimal(8),
        validators=MONEY,
    )
    target_hourly = models.DecimalField(
        _("your target for an hour"), max_digits=10, decimal_places=2, default=Decimal(12), validators=MONEY
    )
    fee_percent = models.DecimalField(
        _("the platform's fee, in per cent"),
        max_digits=5,
        decimal_places=2,
        default=Decimal(0),
        validators=between(0, 200),
    )

    @property
    def quota(self) -> int | None:
        """In turns. None: a submission lasts until the work runs out."""
        if self.quota_minutes and not self.quota_turns:
            return max(1, round(self.quota_minutes * 60 / self.seconds_per_turn))
        return self.quota_turns

    @property
    def steps(self) -> list[Step]:
        is_on = {
            Step.CONSENT: self.consent_id is not None,
            Step.INSTRUCTIONS: self.shows_instructions,
            Step.PRACTICE: self.has_practice,
            Step.QUALIFICATION: self.pass_mark is not None,
            Step.SURVEY: bool(self.survey),
        }
        return [step for step in Step if is_on.get(step, True)]


class PlatformIdentity(models.Model):
    """Keeps one person one annotator in a project. No export reads this table."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="platform_identities")
    platform = models.CharField(max_length=20, choices=Platform)
    participant_id = models.CharField(max_length=254)
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="platform_identities")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "platform", "participant_id"], name="one_person_an_id")
        ]


class Participation(models.Model):
    """One paid submission: one pass from the link to a code, and one line of the ledger."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="participations")
    enrolment = models.ForeignKey(Enrolment, models.CASCADE, related_name="participations")
    submission_id = models.CharField(max_length=254, blank=True, help_text="The platform's.")
    step = models.CharField(max_length=20, choices=Step)
    furthest_step = models.CharField(max_length=20, choices=Step, help_text="The last before the end.")
    outcome = models.CharField(max_length=20, choices=Outcome, blank=True)

    # What was promised on arrival. Only a correction of the study's pay alters it.
    quota = models.PositiveIntegerField(null=True, help_text="In turns.")
    reward = models.DecimalField(max_digits=10, decimal_places=2)
    currency = models.CharField(max_length=3)
    hourly = models.DecimalField(max_digits=10, decimal_places=2, null=True, help_text="For unfinished work.")

    items_done = models.PositiveIntegerField(default=0)
    turns_done = models.PositiveIntegerField(default=0)
    work_seconds = models.FloatField(default=0, help_text="Active time on items, skipped ones too.")
    training_seconds = models.FloatField(default=0, help_text="Active time on every other step.")
    failed_checks = models.PositiveSmallIntegerField(default=0)

    platform_status = models.CharField(max_length=40, blank=True, help_text="As the platform last gave it.")
    started_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True, help_text="It may come after another outcome.")
    handed_back_at = models.DateTimeField(null=True, help_text="Returned or timed out on the platform.")
    is_proven = models.BooleanField(default=True, help_text="False: begun on a participant id alone.")
    verification = models.CharField(
        max_length=20, choices=Verification, blank=True, default="", db_default=""
    )

    left_out = models.CharField(max_length=20, choices=LeftOut, blank=True, default="", db_default="")
    agreed_at = models.DateTimeField(null=True, help_text="Returned, but the person agreed to its use.")
    # An upgrade leaves work out, but spends no money and deletes no file. These wait for a lead.
    keeps_place = models.BooleanField(default=False, db_default=False, help_text="And its slots.")
    in_files_until = models.DateTimeField(null=True, help_text="Older files may still hold its work.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["enrolment"], condition=Q(ended_at=None), name="one_participation_at_a_time"
            ),
            models.UniqueConstraint(
                fields=["study", "submission_id"], condition=~Q(submission_id=""), name="one_row_a_submission"
            ),
        ]

    def save(self, *args: Any, **options: Any) -> None:
        if self._state.adding and self.hourly is None:
            self.hourly = max(self.study.minimum_hourly, self.study.target_hourly)
        super().save(*args, **options)

    @property
    def active_seconds(self) -> float:
        return self.work_seconds + self.training_seconds

    @property
    def is_unknown(self) -> bool:
        return self.verification in DENIED

    @property
    def is_stopped(self) -> bool:
        """It is not ended, since a later check may let them go on."""
        return self.left_out in STOPS_WORK and not self.outcome

    @property
    def outcome_in_words(self) -> str:
        if self.withdrawn_at and self.outcome == Outcome.COMPLETED:
            return str(_("Withdrew after finishing"))
        return str(Outcome.WITHDREW.label) if self.withdrawn_at else self.get_outcome_display()


class Consent(models.Model):
    """A worker's answer to one version of the text."""

    participation = models.ForeignKey(Participation, models.CASCADE, related_name="consents")
    text = models.ForeignKey(ConsentText, models.RESTRICT, related_name="consents")
    is_given = models.BooleanField()
    created_at = models.DateTimeField(auto_now_add=True)
    withdrawn_at = models.DateTimeField(null=True)


def study_of(batch: Batch) -> Study | None:
    """Free where the batch was fetched with `select_related("study")`."""
    return getattr(batch, "study", None)


class ExtraKey(models.Model):
    """What a further browser's key opens. An annotator's first key is stored on the annotator."""

    key_hash = models.CharField(max_length=64, db_index=True)
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="extra_keys")
    participation = models.ForeignKey(
        Participation, models.CASCADE, null=True, related_name="+", help_text="If set, it opens only this."
    )


class NoticeKind(models.TextChoices):
    PILOT_ENDED = "pilot_ended", _("The pilot has all its ratings")
    ENDED = "ended", _("The study has ended")
    FULL = "full", _("The places are used up, and work is left")
    STALLED = "stalled", _("The study has stalled")


class StudyNotice(models.Model):
    """Something that the leads were told. The row is what keeps them from being told twice."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="notices", db_index=False)
    kind = models.CharField(max_length=20, choices=NoticeKind)
    stage = models.CharField(max_length=60, help_text="A study that has grown can end or stall again.")
    mailed = models.PositiveSmallIntegerField(default=0, help_text="How many leads it was sent to.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "kind", "stage"], name="one_notice_a_stage")]

    @property
    def mail_topic(self) -> str:
        return f"notice/{self.pk}"

    @property
    def mail_report(self) -> str:
        return UnsentMail.report_on(self.mail_topic)


class Status(models.TextChoices):
    LISTED = "listed", _("Not mailed")
    UNDELIVERED = "undelivered", _("Address refused")
    DEFERRED = "deferred", _("Will be tried again")
    UNCONFIRMED = "unconfirmed", _("Mail not confirmed")
    MAILED = "mailed", _("Mailed")
    STARTED = "started", _("Started")
    FINISHED = "finished", _("Finished")
    STOPPED = "stopped", _("Stopped")
    REVOKED = "revoked", _("Revoked")


class Invitee(models.Model):
    """Someone on a study's list. Their address is stored nowhere else, and no export reads this table."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="invitees")
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="invitees")
    name = models.CharField(max_length=200, blank=True)
    email = models.EmailField(db_index=True, help_text="In lower case.")
    # Stored as it is, since a reminder repeats the link and the lead must be able to copy it again.
    secret = models.CharField(max_length=64, unique=True, default=new_secret)
    is_mail_due = models.BooleanField(default=False)
    was_refused = models.BooleanField(default=False, help_text="By the mail server, at the last try.")
    is_unconfirmed = models.BooleanField(
        default=False, db_default=False, help_text="The last mail may have gone, so it is not sent again."
    )
    deferred_at = models.DateTimeField(null=True, help_text="When the last mail was first put off.")
    retry_at = models.DateTimeField(null=True, db_index=True)
    mails_sent = models.PositiveIntegerField(default=0)
    mailed_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "email"], name="one_invitee_an_address")]

    def __str__(self) -> str:
        return self.name or self.email

    @property
    def personal_path(self) -> str:
        return reverse("invited:personal", args=[self.secret])
