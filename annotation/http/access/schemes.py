from django.http import Http404

from accounts.models import Project
from annotation.schemes.catalogue import find_scheme
from annotation.schemes.engine import Scheme


def scheme_or_404(project: Project, key: str, version: str = "") -> Scheme:
    if version and not (version.isdecimal() and len(version) < 9):
        raise Http404
    scheme = find_scheme(project, key, int(version) if version else None)
    if scheme is None:
        raise Http404
    return scheme
