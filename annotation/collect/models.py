from django.db import models
from django.utils.translation import gettext_lazy as _

from annotation.crowd.models import Participation, Study
from datasets.models import Conversation


class Way(models.TextChoices):
    DONATION = "donation", _("Donated chats")
    CHAT = "chat", _("Live role-play with a model")
    PAIRS = "pairs", _("Two people in persona")


class Collection(models.Model):
    """Makes a study's work step gather conversations into its batch's dataset. Each way adds its settings."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="collection")
    way = models.CharField(max_length=20, choices=Way)


class Contribution(models.Model):
    """Who gave a conversation, so that they can take it back. A pair's conversation has two."""

    participation = models.ForeignKey(Participation, models.CASCADE, related_name="contributions")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="contributions")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participation", "conversation"], name="one_contribution_each")
        ]
