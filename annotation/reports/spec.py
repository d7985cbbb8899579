"""Which report is wanted, and the rows that it reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Exists, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from annotation.llm.labels.sources import ONE_MODEL, Labeller, from_files, of_failed_runs, preferred, runs_in
from annotation.models.answers import Annotation, AnnotationSource, Resolution
from annotation.models.batches import Batch
from annotation.quality.ratings import counted_in, first_ratings
from common.refusal import Refusal
from datasets.metadata import meta_keys
from datasets.models import Conversation, Dataset
from datasets.stored_counts import stored_count
from jobs.models import JobState

SOURCES = {
    "consensus": gettext_lazy("Consensus"),
    "imported": gettext_lazy("Imported labels"),
    "self_report": gettext_lazy("Self-reports"),
    "model": gettext_lazy("Model labels"),
    "workers": gettext_lazy("Workers' raw answers"),
}
SECOND_SOURCES = (AnnotationSource.MODEL, AnnotationSource.SELF_REPORT)
BY_DATASET = "dataset"
BY_META = "meta."


@dataclass(frozen=True)
class Spec:
    """`source` is empty for the default, a key of `SOURCES`, or "model." and the id of one model's labels.

    `split` is empty, "dataset", or "meta." and a metadata key.
    `datasets` are the ids of those to set beside the subject in a split by dataset: by default, all.
    """

    subject: Batch | Dataset
    source: str = ""
    split: str = ""
    datasets: tuple[int, ...] = ()
    # The first and last id of the conversations to read, where only some are wanted.
    stretch: tuple[int, int] | None = None
    # For "workers": without the ratings that were added on disagreement, which inflate any agreement.
    first_ratings_only: bool = False

    @property
    def batch(self) -> Batch | None:
        return self.subject if isinstance(self.subject, Batch) else None

    @property
    def dataset(self) -> Dataset:
        return self.subject.dataset if isinstance(self.subject, Batch) else self.subject

    @property
    def source_kind(self) -> str:
        """A key of `SOURCES`, also where the source names one model."""
        return self.source.partition(".")[0]

    @property
    def source_title(self) -> str:
        title = str(SOURCES[self.source_kind])
        names = (
            [each.title for each in self._models_shown()]
            if self.source_kind == AnnotationSource.MODEL
            else []
        )
        return f"{title}: {', '.join(names)}" if names else title

    def labellers(self) -> list[Labeller]:
        def imported() -> list[Any]:
            here = Spec(self.subject).conversations().values("pk")
            labels = Annotation.objects.counted().filter(
                conversation__in=here, batch=None, source=AnnotationSource.MODEL
            )
            return list(labels.values_list("annotator").annotate(first=Min("pk")).order_by("-first"))

        own = Spec(self.subject, AnnotationSource.MODEL)
        return [*runs_in(own.batches()), *from_files(own.stored_count("models", imported))]

    def _models_shown(self) -> list[Labeller]:
        """One, or one for each of the datasets that are side by side."""
        if self.source != AnnotationSource.MODEL:
            return [each for each in self.labellers() if each.source == self.source]
        subjects = (
            Dataset.objects.filter(pk__in=self.datasets).order_by("pk") if self.datasets else [self.subject]
        )
        found = ((subject, preferred(Spec(subject).labellers())) for subject in subjects)
        return [
            replace(each, labels=each.labels & Q(conversation__dataset=Spec(subject).dataset))
            for subject, each in found
            if each
        ]

    def settled(self) -> "Spec":
        """With its defaults filled in. Refuses what the subject does not have."""
        source = self.source or default_source(self.subject)
        if source not in SOURCES and not source.startswith(ONE_MODEL):
            raise Refusal(_("Choose one of these sources: %(known)s.") % {"known": ", ".join(SOURCES)})
        split = self.split or (BY_DATASET if self.datasets else "")
        if self.datasets and (self.batch or split != BY_DATASET):
            raise Refusal(_("Other datasets can only join a dataset's report that is split by dataset."))
        if split not in ("", BY_DATASET):
            keys = meta_keys(self.dataset)
            if split.removeprefix(BY_META) not in keys and split not in keys:
                raise Refusal(
                    _("There is no such field to split by. Choose one of: %(known)s.")
                    % {"known": ", ".join([BY_DATASET, *(BY_META + key for key in keys[:30])])}
                )
            if not (split.startswith(BY_META) and split.removeprefix(BY_META) in keys):
                split = BY_META + split
        datasets = self._side_by_side() if split == BY_DATASET and not self.batch else ()
        if source.partition(".")[0] == AnnotationSource.MODEL:
            source = self._one_model(source, is_side_by_side=len(datasets) > 1)
        return replace(self, source=source, split=split, datasets=datasets)

    def _one_model(self, source: str, *, is_side_by_side: bool) -> str:
        """Two models' answers together are neither's. Plain "model" is kept where it can mean only one."""
        labellers = self.labellers()
        known, default = [each.source for each in labellers], preferred(labellers)
        if source not in (AnnotationSource.MODEL, *known):
            raise Refusal(
                _("No such model has labels here. Choose one of these sources: %(known)s.")
                % {"known": ", ".join([*SOURCES, *known[:30]])}
            )
        if is_side_by_side or labellers == [default]:
            return AnnotationSource.MODEL.value
        return default.source if default and source == AnnotationSource.MODEL else source

    def _side_by_side(self) -> tuple[int, ...]:
        known = set(Dataset.objects.filter(project=self.subject.project_id).values_list("pk", flat=True))
        if missing := set(self.datasets) - known:
            raise Refusal(_("This project has no dataset %(id)s.") % {"id": min(missing)})
        return tuple(sorted({self.dataset.pk, *(self.datasets or known)}))

    def stored_count(self, name: str, count: Callable[[], Any], *, depends_on: object = "") -> Any:
        """Datasets side by side are counted afresh, since any of them may change."""
        if self.datasets:
            return count()
        key = f"report {self.batch.pk if self.batch else 0} {self.source} {name}"
        return stored_count(self.dataset, key, count, depends_on=depends_on)

    def all_conversations(self) -> QuerySet[Conversation]:
        if self.batch:
            items = self.batch.items.filter(is_gold=False)
            if self.stretch:
                items = items.filter(conversation__id__range=self.stretch)
            return Conversation.objects.counted().filter(pk__in=items.values("conversation"))
        return Conversation.objects.counted().filter(dataset__in=self.datasets or [self.dataset.pk])

    def conversations(self) -> QuerySet[Conversation]:
        released = Conversation.objects.released() & self.all_conversations()
        return released.filter(pk__range=self.stretch) if self.stretch else released

    def batches(self) -> QuerySet[Batch]:
        batches = Batch.objects.select_related("scheme").order_by("pk")
        if self.batch:
            return batches.filter(pk=self.batch.pk)
        return batches.filter(dataset__in=self.datasets or [self.dataset.pk])

    def annotations(self) -> QuerySet[Annotation]:
        """For a consensus, those that it is made from. Until settled, "model" is every run not failed."""
        every = Annotation.objects
        counted = every.counted_with_runs() if self.source_kind == AnnotationSource.MODEL else every.counted()
        counted = counted.filter(conversation__in=self.conversations().values("pk"))
        if self.source == "imported":
            # A file's model judges are each a source of their own.
            return counted.filter(batch=None).exclude(source=AnnotationSource.MODEL)
        if self.source == "consensus":
            return counted.filter(batch__in=self.batches().values("pk"))
        if self.source == "workers":
            counted = counted.filter(source__in=(AnnotationSource.WORKER, AnnotationSource.EXPERT))
            for batch in self.batches().exclude(max_raters=None) if self.first_ratings_only else ():
                first = first_ratings(batch, counted_in(batch)).values("pk")
                counted = counted.filter(~Q(batch=batch) | Q(pk__in=first))
            return counted.filter(batch=self.batch) if self.batch else counted
        counted = counted.filter(source=self.source_kind)
        if self.source == AnnotationSource.MODEL and not self.datasets:
            counted = counted.exclude(of_failed_runs())
        elif self.source_kind == AnnotationSource.MODEL:
            counted = counted.filter(
                reduce(or_, (each.labels for each in self._models_shown()), Q(pk__in=[]))
            )
        return counted.filter(batch=self.batch) | counted.filter(batch=None) if self.batch else counted

    def resolutions(self) -> QuerySet[Resolution]:
        rows = Resolution.objects.filter(conversation__in=self.conversations().values("pk"))
        if self.stretch:
            rows = rows.filter(conversation__id__range=self.stretch)
        return rows.filter(batch=self.batch) if self.batch else rows


@dataclass(frozen=True)
class Choices:
    """Each is a list of (value, words), as a form field takes."""

    sources: list[tuple[str, str]]
    splits: list[tuple[str, str]]
    datasets: list[tuple[int, str]]


def default_source(subject: Batch | Dataset) -> str:
    if isinstance(subject, Batch):
        return "self_report" if subject.is_self_report else "consensus"

    def only_models() -> bool:
        imported = Annotation.objects.counted().filter(conversation__dataset=subject, batch=None)
        return imported.exists() and not imported.exclude(source=AnnotationSource.MODEL).exists()

    return "model" if Spec(subject).stored_count("only models", only_models) else "imported"


def choices_for(subject: Batch | Dataset) -> Choices:
    """The default source, the others that have labels, and what the report can be split by."""
    default = default_source(subject)
    sources = [] if default == AnnotationSource.MODEL else [(default, str(SOURCES[default]))]
    for key, title in SOURCES.items():
        if key == AnnotationSource.MODEL:
            sources += _model_choices(Spec(subject))
        elif key != default and _has_labels(Spec(subject, key)):
            sources.append((key, str(title)))
    others: list[Any] = []
    if isinstance(subject, Dataset):
        siblings = Dataset.objects.filter(project=subject.project_id).exclude(pk=subject.pk)
        others = list(siblings.order_by("pk").values_list("pk", "name"))
    splits = [("", _("Not split")), *([(BY_DATASET, _("Dataset"))] if others else [])]
    splits += [(BY_META + key, key) for key in meta_keys(Spec(subject).dataset)]
    return Choices(sources, splits, others)


def _model_choices(spec: Spec) -> list[tuple[str, str]]:
    """A failed run is not on offer, though its own page links to it."""
    labellers = spec.labellers()
    return [
        (
            each.source if len(labellers) > 1 else AnnotationSource.MODEL.value,
            f"{SOURCES[AnnotationSource.MODEL]}: {each.title}",
        )
        for each in labellers
        if each.state != JobState.FAILED
    ]


def _has_labels(spec: Spec) -> bool:
    def look() -> bool:
        return spec.annotations().exists() or (spec.source == "consensus" and spec.resolutions().exists())

    # A first submit, or a model's first label, changes it. Later ones need not.
    own = Annotation.objects.filter(batch=OuterRef("pk"))
    latest = own.without_runs().order_by("-pk").values("pk")[:1]
    begun = spec.batches().values_list(
        IsNull(Subquery(latest), False), *(Exists(own.filter(source=each)) for each in SECOND_SOURCES)
    )
    return bool(spec.stored_count("has labels", look, depends_on=list(begun)))
