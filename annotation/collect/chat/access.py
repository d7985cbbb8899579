from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import LEADS, signed_in, visible
from annotation.collect.chat.designing import Part
from annotation.collect.chat.models import ChatSetup


def _setups(request: HttpRequest) -> QuerySet[ChatSetup]:
    setups = ChatSetup.objects.select_related("collection__study__batch")
    return visible(setups, signed_in(request), LEADS, via="collection__study__batch__project")


def setup_or_404(request: HttpRequest, pk: int) -> ChatSetup:
    """`pk` is the batch's."""
    return get_object_or_404(_setups(request), pk=pk)


def part_or_404(request: HttpRequest, model: type[Part], pk: int) -> Part:
    return get_object_or_404(model, pk=pk, setup__in=_setups(request).values("pk"))
