"""What a reader must know of whose labels a report pools."""

from django.db.models import Q
from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from annotation.labelling.answers.selectors import is_by_script
from annotation.models.answers import AnnotationSource
from annotation.reports.codes import numbered, size_of
from annotation.reports.corpus import Corpus
from annotation.reports.spec import Spec


def pooling_notes(spec: Spec, corpus: Corpus) -> list[str]:
    notes = []
    if (kinds := _kinds(spec)) and kinds != [_("people")]:
        words = (
            _("The report pools labels by %(kinds)s, so its figures are not of human judgements alone.")
            if _("people") in kinds
            else _("The labels are by %(kinds)s, and are not human judgements.")
        )
        notes.append(words % {"kinds": get_text_list([*kinds], _("and"))})
    if spec.source == "consensus" and spec.batch is None and _batches_overlap(corpus):
        notes.append(
            _(
                "Where several batches or a file settled one turn, each has an equal part of it, however "
                "many raters it had."
            )
        )
    return notes


def _kinds(spec: Spec) -> list[str]:
    given = spec.annotations()
    if spec.source_kind == AnnotationSource.MODEL:
        return [_("a model")] if given.exists() else []
    others = given.exclude(source=AnnotationSource.MODEL)
    by_script = others.filter(Q(is_by_script()) | Q(batch=None, meta__script=True))
    kinds = {
        _("people"): others.exclude(pk__in=by_script.values("pk")),
        _("scripts"): by_script,
        _("models"): given.filter(source=AnnotationSource.MODEL),
    }
    return [kind for kind, annotations in kinds.items() if annotations.exists()]


def _batches_overlap(corpus: Corpus) -> bool:
    return any(
        size_of(numbered(each.conversation, each.turn, each.batches())) > len(each.places())
        for each in corpus.answers.values()
    )
