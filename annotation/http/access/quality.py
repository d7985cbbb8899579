from django.http import Http404
from django.shortcuts import get_object_or_404

from accounts.access import Roles, visible
from accounts.models import User
from annotation.models.batches import Batch
from annotation.models.quality import Gold
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question
from annotation.schemes.levels import level_of


def gold_or_404(user: User, pk: int, roles: Roles) -> Gold:
    golds = Gold.objects.select_related("batch__project", "batch__scheme", "conversation")
    return get_object_or_404(visible(golds, user, roles, via="batch__project"), pk=pk)


def question_or_404(batch: Batch, key: str) -> Question:
    question = scheme_of(batch.scheme).leaves.get(key)
    if question is None or level_of(question) is None:
        raise Http404
    return question
