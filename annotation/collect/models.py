from typing import TYPE_CHECKING

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from annotation.batches.models import Batch
from annotation.crowd.models import Participation, Study
from datasets.models import Conversation, Upload
from jobs.models import Job

if TYPE_CHECKING:
    from annotation.collect.ways import Work


class Way(models.TextChoices):
    DONATION = "donation", _("Donated chats")
    CHAT = "chat", _("Live role-play with a model")
    PAIRS = "pairs", _("Two people in persona")


class Collection(models.Model):
    """Makes a study's work step gather conversations into its batch's dataset. Each way adds its settings."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="collection")
    way = models.CharField(max_length=20, choices=Way)
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, related_name="collections")

    @property
    def work(self) -> "Work":
        from annotation.collect.ways import work_of

        return work_of(self.way)

    @property
    def work_problems(self) -> list[str]:
        return [str(problem) for problem in self.work.problems(self)]

    @property
    def settings_address(self) -> str:
        return reverse(route, args=[self.pk]) if (route := self.work.settings_route) else ""

    @property
    def task(self) -> str:
        from annotation.collect.wording import task_of

        return task_of(self.way)


def collection_of(study: Study | None) -> Collection | None:
    """Free where the study was fetched with `select_related("collection")`."""
    return getattr(study, "collection", None)


def is_collection(batch: Batch) -> bool:
    return collection_of(getattr(batch, "study", None)) is not None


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
