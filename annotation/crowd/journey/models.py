from django.db import models

from accounts.models import Annotator
from annotation.crowd.models import Participation


class ExtraKey(models.Model):
    """What a further browser's key opens. An annotator's first key is stored on the annotator."""

    key_hash = models.CharField(max_length=64, db_index=True)
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="extra_keys")
    participation = models.ForeignKey(
        Participation, models.CASCADE, null=True, related_name="+", help_text="If set, it opens only this."
    )
