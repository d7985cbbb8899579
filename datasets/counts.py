"""The counts shown beside datasets and their files."""

from collections.abc import Sequence
from functools import partial

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum

from datasets.models import Conversation, Dataset, MaskingMode, NoteKind, Upload
from datasets.stored_counts import large_among, stored_count
from jobs.models import UNFINISHED


def with_figures(datasets: QuerySet[Dataset]) -> QuerySet[Dataset]:
    imported = Upload.objects.filter(dataset=OuterRef("pk"), conversation_count__gt=0)
    return datasets.annotate(
        has_files_without_model=Exists(imported.filter(masking=MaskingMode.PATTERNS)),
        is_importing=Exists(Upload.objects.filter(dataset=OuterRef("pk"), job__state__in=UNFINISHED)),
    )


def totals_of(datasets: Sequence[Dataset]) -> dict[int, dict[str, int]]:
    """By dataset, its `conversation_count`, `turn_count` and `mask_count`. Small ones share one query."""
    large = large_among(datasets)
    totals = _totals([dataset.pk for dataset in datasets if dataset not in large])
    for dataset in large:
        totals[dataset.pk] = stored_count(dataset, "totals", partial(_totals, [dataset.pk])).popitem()[1]
    return totals


def add_totals(datasets: Sequence[Dataset]) -> None:
    """As attributes, for templates and serializers."""
    totals = totals_of(datasets)
    for dataset in datasets:
        vars(dataset).update(totals[dataset.pk])


def _totals(ids: list[int]) -> dict[int, dict[str, int]]:
    rows = Conversation.objects.ready().filter(dataset__in=ids).values_list("dataset")
    found = {pk: sums for pk, *sums in rows.annotate(Count("pk"), Sum("turn_count"), Sum("mask_count"))}
    names = ("conversation_count", "turn_count", "mask_count")
    return {pk: dict(zip(names, found.get(pk, (0, 0, 0)), strict=True)) for pk in ids}


def with_note_counts(uploads: QuerySet[Upload]) -> QuerySet[Upload]:
    return uploads.annotate(
        note_count=Count("notes"),
        skipped_count=Count("notes", filter=Q(notes__kind=NoteKind.SKIPPED)),
        altered_count=Count("notes", filter=Q(notes__kind=NoteKind.ALTERED)),
    )
