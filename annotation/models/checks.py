from django.db import models
from django.utils import timezone

from accounts.models import User
from annotation.models.assignments import Assignment
from annotation.models.studies import Participation, Step


class AttentionCheck(models.Model):
    """One check as a worker was shown it. It is no label, so no figure or export reads it."""

    participation = models.ForeignKey(Participation, models.CASCADE, related_name="checks", db_index=False)
    number = models.PositiveSmallIntegerField(help_text="From 1, within the participation.")
    assignment = models.ForeignKey(Assignment, models.SET_NULL, null=True, related_name="checks")
    turn = models.PositiveIntegerField(null=True, help_text="Null: among the closing questions.")
    # The words are copied here, since a rejection may be disputed long after the bank has changed.
    kind = models.CharField(max_length=20)
    prompt = models.TextField()
    choices = models.JSONField()
    accepted = models.JSONField(help_text="The choices that pass.")
    answer = models.TextField(blank=True)
    is_passed = models.BooleanField(null=True, help_text="Null until its item is first submitted.")
    answered_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["participation", "number"], name="one_check_a_number")]


class SurveyResponse(models.Model):
    """A skipped survey is a response with no answers."""

    participation = models.OneToOneField(Participation, models.CASCADE, related_name="survey_response")
    questions = models.JSONField(help_text="As they were asked.")
    answers = models.JSONField(default=dict, help_text="By question key. Free text is masked.")
    pasted = models.JSONField(default=list, help_text="The keys of the answers that hold pasted text.")
    is_skipped = models.BooleanField(default=False)
    awaits_masking = models.BooleanField(default=False, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def texts(self) -> dict[str, str]:
        keys = [question["key"] for question in self.questions if question["type"] == "text"]
        return {key: self.answers[key] for key in keys if key in self.answers}


class Message(models.Model):
    """A worker's question or a lead's reply."""

    participation = models.ForeignKey(Participation, models.CASCADE, related_name="messages")
    is_from_worker = models.BooleanField()
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    step = models.CharField(max_length=20, choices=Step, help_text="Where the worker was.")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    read_at = models.DateTimeField(null=True, help_text="By the other side.")
    mail_tried_at = models.DateTimeField(null=True)
    is_mailed = models.BooleanField(default=False)
