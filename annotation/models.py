"""Django looks for an app's models here. Each feature keeps its own."""

from annotation.answers.models import Annotation, Label, PendingReason, Resolution
from annotation.batches.models import Batch, Enrolment, Item, JoinLink, Slot
from annotation.editor.models import WorkingCopy
from annotation.exports.models import Export
from annotation.privacy.review_models import CoveredMasks, ReviewStep, Sweep
from annotation.quality.gold.models import Gold
from annotation.schemes.models import SchemeVersion
from annotation.workbench.models import Assignment, Flag

__all__ = [
    "Annotation",
    "Assignment",
    "Batch",
    "CoveredMasks",
    "Enrolment",
    "Export",
    "Flag",
    "Gold",
    "Item",
    "JoinLink",
    "Label",
    "PendingReason",
    "Resolution",
    "ReviewStep",
    "SchemeVersion",
    "Slot",
    "Sweep",
    "WorkingCopy",
]
