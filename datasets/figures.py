"""The counts shown beside datasets and their files."""

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum

from datasets.models import Dataset, MaskingMode, NoteKind, Upload
from jobs.models import UNFINISHED


def with_figures(datasets: QuerySet[Dataset]) -> QuerySet[Dataset]:
    ready = Q(conversations__is_ready=True)
    imported = Upload.objects.filter(dataset=OuterRef("pk"), conversation_count__gt=0)
    return datasets.annotate(
        has_files_without_model=Exists(imported.filter(masking=MaskingMode.PATTERNS)),
        conversation_count=Count("conversations", filter=ready),
        turn_count=Sum("conversations__turn_count", filter=ready, default=0),
        mask_count=Sum("conversations__mask_count", filter=ready, default=0),
        is_importing=Exists(Upload.objects.filter(dataset=OuterRef("pk"), job__state__in=UNFINISHED)),
    )


def with_note_counts(uploads: QuerySet[Upload]) -> QuerySet[Upload]:
    return uploads.annotate(
        note_count=Count("notes"),
        skipped_count=Count("notes", filter=Q(notes__kind=NoteKind.SKIPPED)),
        altered_count=Count("notes", filter=Q(notes__kind=NoteKind.ALTERED)),
    )
