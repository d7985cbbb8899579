from django.db import models

from annotation.batches.figure_models import CachedStatistics
from annotation.batches.models import Batch


class AgreementFigures(CachedStatistics):
    """A batch's figures as last computed: numbers, ids, pseudonyms and the scheme's own keys, and no text."""

    batch = models.OneToOneField(Batch, models.CASCADE, primary_key=True, related_name="+")
    # JSON as text, which keeps its order. The overview reads only the first.
    headlines = models.TextField(default="{}")
    details = models.TextField(default="{}")
