"""A methods paragraph, from the record only: what was not recorded is left out."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import Count, Sum
from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.annotators import scripts
from annotation.labelling.answers.selectors import is_by_script
from annotation.labelling.batches.creation import BY_FILE
from annotation.llm.labels.methods import model_sentences
from annotation.models.answers import Annotation, AnnotationSource
from annotation.models.batches import Batch, Standing
from annotation.models.counted import LeftOut
from annotation.models.quality import Method, Reason
from annotation.models.studies import Participation
from annotation.quality.agreement.methods import agreement_sentences
from annotation.quality.consensus.outcomes import SINGLE
from annotation.quality.consensus.resolutions import refresh_consensus
from annotation.quality.consensus.selectors import standing, still_open
from annotation.quality.ratings import counted_in
from annotation.reports.analyses.leniency import FEWEST_RATERS
from annotation.reports.loaders.consensus import is_outright
from annotation.reports.methods_studies import study_sentences, with_count
from annotation.reports.spec import Spec
from annotation.schemes.catalogue import scheme_of
from annotation.studies.collections.descriptions import gatherings
from annotation.studies.platforms.confirmation import with_work
from datasets.models import WITHHELD, Conversation, ConversationQuerySet, Dataset, MaskingMode, Review


def methods_paragraph(
    subject: Dataset | Batch,
    *,
    other_labels: bool = True,
    final_labels: bool = True,
    quotes_filters: bool = True,
) -> str:
    """A release quotes no filter: its words, file name or metadata may be what the release leaves out."""
    if isinstance(subject, Batch):
        items = subject.items.filter(is_gold=False, is_erased=False).values("conversation")
        conversations = Conversation.objects.counted().filter(pk__in=items)
        batches, whole = [subject], Spec(subject.dataset).conversations().count()
    else:
        conversations = Conversation.objects.counted().filter(dataset=subject)
        batches, whole = list(subject.batches.select_related("scheme").order_by("pk")), 0
    sentences = list(_corpus(conversations, whole))
    for collection, words in gatherings(conversations.released()):
        sentences += [words, *study_sentences(collection.study.batch)]
    for batch in batches:
        is_labelled = counted_in(batch).exists()
        if is_labelled or batch == subject:
            sentences += _selection(batch, quotes_filters=quotes_filters)
        if is_labelled:
            sentences += [
                *_workers(batch),
                *study_sentences(batch),
                *_quality(batch),
                *agreement_sentences(batch),
            ]
            sentences += _consensus(batch) if final_labels else ()
        sentences += model_sentences(batch, conversations.released())
    return " ".join([*sentences, *(_other_labels(conversations) if other_labels else ())])


def _corpus(conversations: ConversationQuerySet, whole: int) -> Iterator[str]:
    """`whole` is the size of the dataset that they are part of."""
    shown = conversations.released()
    totals = shown.aggregate(n=Count("pk"), turns=Sum("turn_count"), masks=Sum("mask_count"))
    n, all_of_them = totals["n"], _("the corpus")
    if 0 < n < whole:
        words = _(
            "The batch holds %(n)s of the dataset's %(whole)s conversations, with %(turns)s turns in all."
        )
        yield with_count(words, n, whole=f"{whole:,}", turns=f"{totals['turns']:,}")
        all_of_them = _("the batch")
    elif n:
        words = ngettext(
            "The corpus has %(n)s conversation of %(turns)s turns.",
            "The corpus has %(n)s conversations with %(turns)s turns in all.",
            n,
        )
        yield with_count(words, n, turns=f"{totals['turns']:,}")
    # As each file was imported, since the dataset's setting may have changed since.
    ways = {
        MaskingMode.FULL: _("Personal data was masked by patterns and a name model in %(part)s."),
        MaskingMode.PATTERNS: _("Personal data was masked by patterns, with no name model, in %(part)s."),
        MaskingMode.OFF: _("No automatic masking was applied to %(part)s."),
    }
    modes = dict(shown.values_list("upload__masking").annotate(Count("pk")).order_by())
    for mode, words in ways.items():
        if count := modes.get(mode):
            yield words % {"part": all_of_them if count == n else with_count(_("%(n)s of them"), count)}
    if masks := totals["masks"]:
        yield with_count(ngettext("The text holds %(n)s mask.", "The text holds %(n)s masks.", masks), masks)
    if n := shown.filter(review=Review.DONE).count():
        words = ngettext(
            "A person reviewed %(n)s conversation for personal data.",
            "A person reviewed %(n)s conversations for personal data.",
            n,
        )
        yield with_count(words, n)
    if n := conversations.filter(review__in=WITHHELD).count():
        words = ngettext(
            "%(n)s conversation awaits a privacy review and is left out.",
            "%(n)s conversations await a privacy review and are left out.",
            n,
        )
        yield with_count(words, n)


def _selection(batch: Batch, *, quotes_filters: bool) -> Iterator[str]:
    chosen = batch.selection
    # Older batches did not record it.
    size = f"{chosen['pool_size']:,} " if "pool_size" in chosen else ""
    pool = _("the %(size)sconversations then in the dataset") % {"size": size}
    if filters := chosen.get("filters"):
        kinds = {
            "q": _("their text"),
            "upload": _("their source file"),
            "meta_key": _("their metadata"),
            "min_turns": _("their length"),
            "max_turns": _("their length"),
            "masked": _("whether they hold masks"),
        }
        by = get_text_list([*dict.fromkeys(kinds[key] for key in kinds if key in filters)], _("and"))
        described = chosen.get("described") if quotes_filters else ""
        which = described or _("that passed a filter on %(kinds)s") % {"kinds": by}
        pool = _("the %(size)sconversations %(which)s") % {"size": size, "which": which}
    names = {"name": batch.name, "seed": batch.seed, "pool": pool}
    if n := chosen.get("sample_size"):
        words = _("The batch “%(name)s” was drawn as a random sample of %(n)s (seed %(seed)s) from %(pool)s.")
        yield with_count(words, n, **names)
    elif filters:
        yield _("The batch “%(name)s” was limited to %(pool)s.") % names
    if key := chosen.get("stratify_by"):
        by = _("source file") if key == BY_FILE else f"“{key}”"
        yield _("The sample was stratified by %(key)s.") % {"key": by}


def _workers(batch: Batch) -> Iterator[str]:
    ratings = counted_in(batch)
    labelled = ratings.values("conversation").distinct().count()
    by_program, relayed = is_by_script(), is_by_script(relays_people=True)
    programs = dict(ratings.filter(by_program).values_list("annotator").annotate(Count("pk")).order_by())
    relays = set(ratings.filter(relayed).values_list("annotator", flat=True).distinct())
    people = ratings.exclude(by_program).exclude(relayed).values("annotator").distinct().count()
    kinds = [
        (people, ngettext("%(n)s worker", "%(n)s workers", people)),
        (
            len(relays),
            ngettext(
                "people whose answers came through %(n)s script",
                "people whose answers came through %(n)s scripts",
                len(relays),
            ),
        ),
        (len(programs), ngettext("%(n)s script", "%(n)s scripts", len(programs))),
    ]
    yield _(
        "In the batch “%(name)s”, %(workers)s labelled %(conversations)s with the scheme “%(scheme)s”."
    ) % {
        "name": batch.name,
        "workers": get_text_list([with_count(words, n) for n, words in kinds if n], _("and")),
        "conversations": with_count(
            ngettext("%(n)s conversation", "%(n)s conversations", labelled), labelled
        ),
        "scheme": scheme_of(batch.scheme).title,
    }
    if programs:
        words = _(
            "Scripts gave %(n)s of the %(all)s ratings. Those are not human judgements, and count in this "
            "batch's figures."
        )
        yield with_count(words, sum(programs.values()), all=f"{ratings.count():,}")
    if batch.is_self_report:
        if people or relays:
            yield _("People labelled chats that they had had themselves.")
    elif batch.max_raters:
        yield _(
            "Raters were adaptive: %(least)s for each conversation at first, and up to %(most)s where they "
            "disagreed."
        ) % {"least": batch.raters, "most": batch.max_raters}
    else:
        words = ngettext(
            "The design called for %(n)s rater for each conversation.",
            "The design called for %(n)s raters for each conversation.",
            batch.raters,
        )
        yield with_count(words, batch.raters)
    if not batch.is_self_report:
        yield _intervals(batch, ratings.values("annotator").distinct().count())


def _intervals(batch: Batch, raters: int) -> str:
    if raters < FEWEST_RATERS:
        scope = _("and hold for these raters only")
    elif raters <= batch.raters:
        scope = _("and for raw answers also by rater; for a consensus they hold for this panel only")
    else:
        scope = with_count(_("and also by rater where at least %(n)s raters can be compared"), FEWEST_RATERS)
    return _("Intervals of shares and means are clustered by contributor or conversation, %s.") % scope


def _quality(batch: Batch) -> Iterator[str]:
    if (
        n := batch.annotations.counted(despite=["gold"])
        .filter(is_gold=True)
        .values("conversation")
        .distinct()
        .count()
    ):
        words = ngettext(
            "Raters were checked against known answers on %(n)s gold conversation.",
            "Raters were checked against known answers on %(n)s gold conversations.",
            n,
        )
        yield with_count(words, n)
    # Those who withdrew are told of with the study.
    left_out = Participation.objects.filter(study=batch.pk).exclude(left_out="")
    withdrew = left_out.filter(left_out=LeftOut.WITHDREW).values("enrolment")
    excluded = batch.enrolments.filter(standing=Standing.EXCLUDED).exclude(pk__in=withdrew)
    if programs := excluded.filter(annotator__in=scripts()).count():
        words = ngettext(
            "%(n)s further script was excluded, and its answers are left out.",
            "%(n)s further scripts were excluded, and their answers are left out.",
            programs,
        )
        yield with_count(words, programs)
    if n := excluded.count() - programs:
        words = ngettext(
            "%(n)s further worker was excluded, and their answers are left out.",
            "%(n)s further workers were excluded, and their answers are left out.",
            n,
        )
        yield with_count(words, n)
    elif with_work(left_out).exists():
        yield _("No other work was excluded.")
    else:
        yield _("No worker was excluded.")


def _consensus(batch: Batch) -> Iterator[str]:
    if refresh_consensus(batch, actor=None)[1]:
        return
    released = Conversation.objects.released().filter(dataset=batch.dataset_id).values("pk")
    settled = standing(batch.resolutions.filter(conversation__in=released))
    counts = dict(settled.values_list("method").annotate(Count("pk")).order_by())
    ways = {
        Method.DAWID_SKENE: _("%(n)s by the Dawid-Skene method"),
        Method.MAJORITY: _("%(n)s by majority vote"),
        "median": _("%(n)s by the raters' median"),
        "derived": _("%(n)s derived from another label"),
        SINGLE: _("%(n)s from a single rater"),
        "adjudicated": _("%(n)s by a reviewer's adjudication"),
    }
    if parts := _parts(ways, counts):
        yield _("Final labels were reached as follows: %(ways)s.") % {"ways": parts}
    weighed = settled.filter(method=Method.DAWID_SKENE).values_list("value", "extra").annotate(Count("pk"))
    if n := sum(count for value, tally, count in weighed.order_by() if not is_outright(value, tally)):
        words = ngettext(
            "For %(n)s of them, Dawid-Skene broke a tie or overruled the vote; reports count that one from "
            "its raters' votes.",
            "For %(n)s of them, Dawid-Skene broke a tie or overruled the vote; reports count those %(n)s "
            "from their raters' votes.",
            n,
        )
        yield with_count(words, n)
    if n := counts.get("ambiguous"):
        words = ngettext(
            "A reviewer judged %(n)s answer ambiguous.", "Reviewers judged %(n)s answers ambiguous.", n
        )
        yield with_count(words, n)
    left = still_open(batch.unresolved.filter(conversation__in=released))
    counts = dict(left.values_list("reason").annotate(Count("pk")).order_by())
    reasons = {
        Reason.TIE: _("%(n)s tied"),
        Reason.MISFIT: _("%(n)s where the combined votes did not fit the scheme"),
        Reason.PARENT: _("%(n)s depending on an unsettled answer"),
    }
    if parts := _parts(reasons, counts):
        words = _("Some answers have no final label (%(why)s); reports count them from their raters' votes.")
        yield words % {"why": parts}
    if n := counts.get(Reason.MANUAL):
        words = ngettext(
            "%(n)s answer that cannot be voted on has not been adjudicated.",
            "%(n)s answers that cannot be voted on have not been adjudicated.",
            n,
        )
        yield with_count(words, n)


def _parts(phrases: Mapping[Any, str], counts: Mapping[str, int]) -> str:
    return ", ".join(with_count(words, counts[key]) for key, words in phrases.items() if key in counts)


def _other_labels(conversations: ConversationQuerySet) -> Iterator[str]:
    others = Annotation.objects.counted().filter(batch=None, conversation__in=conversations.released())
    by_script = others.filter(meta__script=True)
    if n := by_script.values("conversation").distinct().count():
        words = ngettext(
            "Scripts' labels on %(n)s conversation were imported with the data.",
            "Scripts' labels on %(n)s conversations were imported with the data.",
            n,
        )
        yield with_count(words, n)
        others = others.exclude(pk__in=by_script.values("pk"))
    counts = dict(others.values_list("source").annotate(Count("conversation", distinct=True)).order_by())
    for source, n in sorted(counts.items()):
        names = {"conversations": with_count(ngettext("%(n)s conversation", "%(n)s conversations", n), n)}
        if source == AnnotationSource.MODEL:
            models = others.filter(source=source).values_list("annotator", flat=True).distinct()
            names["models"] = ", ".join(models.order_by("annotator"))
            yield (
                _("Labels on %(conversations)s are model-labelled (%(models)s), not human judgements.")
                % names
            )
        elif (
            source == AnnotationSource.SELF_REPORT
            and not others.filter(source=source, conversation__contributions=None).exists()
        ):
            yield _("Participants gave their own labels on %(conversations)s.") % names
        elif source == AnnotationSource.SELF_REPORT:
            yield _("Self-reported labels on %(conversations)s were imported with the data.") % names
        elif source == AnnotationSource.EXPERT:
            yield _("Experts' labels on %(conversations)s were imported with the data.") % names
        elif source == AnnotationSource.WORKER:
            yield _("Workers' labels on %(conversations)s were imported with the data.") % names
        else:
            yield _("Labels on %(conversations)s were imported with the data.") % names
