from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import EXPORT_READERS, Roles, signed_in
from annotation.exports.selectors import exports_for
from annotation.models.exports import Export


def export_or_404(request: HttpRequest, pk: int, roles: Roles = EXPORT_READERS) -> Export:
    return get_object_or_404(exports_for(signed_in(request), roles), pk=pk)
