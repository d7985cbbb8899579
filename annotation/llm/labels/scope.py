"""The items that a run covers, and those that it has still to do."""

import random
from collections import defaultdict
from itertools import groupby
from operator import itemgetter

from django.db.models import Q, QuerySet

from annotation.labelling.batches.samples import WHOLE, Window, cut
from annotation.models.batches import Batch
from annotation.models.llm import ModelRun
from datasets.models import Conversation, Turn

Unit = tuple[int, Window]


def conversations_of(batch: Batch, covers_dataset: bool) -> QuerySet[Conversation]:
    """Withheld ones too. Gold items are among them, or the lack of a suggestion would give them away."""
    ready = Conversation.objects.ready().filter(dataset=batch.dataset_id)
    return ready if covers_dataset else ready.filter(pk__in=batch.items.values("conversation"))


def withheld_count(batch: Batch, covers_dataset: bool) -> int:
    released = Q(pk__in=Conversation.objects.released().filter(dataset=batch.dataset_id).values("pk"))
    return conversations_of(batch, covers_dataset).exclude(released).count()


def units_of(batch: Batch, covers_dataset: bool) -> list[Unit]:
    """The batch first. Each part is shuffled, so that a run which stops early has done a random share."""
    released = conversations_of(batch, covers_dataset) & Conversation.objects.released()
    own: dict[int, dict[int, int | None]] = defaultdict(dict)
    items = batch.items.filter(is_erased=False).order_by("is_gold", "position")
    for pk, start, end in items.values_list("conversation", "start", "end"):
        own[pk].setdefault(start, end)
    windows: dict[int, list[Window]] = {pk: list(ends.items()) for pk, ends in own.items()}
    if covers_dataset and batch.window:
        long = Turn.objects.filter(conversation__in=released.filter(turn_count__gt=batch.window).values("pk"))
        rows = long.order_by("conversation", "index").values_list("conversation", "role")
        for pk, group in groupby(rows.iterator(), key=itemgetter(0)):
            # A conversation that is in the batch for its gold alone may have only some of its windows there.
            cuts = dict(cut([role for _pk, role in group], batch.window))
            windows[pk] = list((cuts | own.get(pk, {})).items())
    ids = list(released.order_by("pk").values_list("pk", flat=True))
    random.Random(batch.seed).shuffle(ids)
    ids.sort(key=lambda pk: pk not in own)
    return [(pk, window) for pk in ids for window in windows.get(pk, [WHOLE])]


def units_left(run: ModelRun) -> list[Unit]:
    tried = set(run.items.values_list("conversation", "start"))
    units = units_of(run.batch, run.covers_dataset)
    return [(pk, window) for pk, window in units if (pk, window[0]) not in tried]
