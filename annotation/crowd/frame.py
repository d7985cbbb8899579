"""What each of a study's pages needs."""

from typing import Any

from django.http import HttpRequest

from accounts.access import project_context
from annotation.crowd.access import study_or_404
from annotation.crowd.models import Study


def study_context(request: HttpRequest, pk: int, part: str) -> tuple[Study, dict[str, Any]]:
    """`part` names the link that `batches/_menu.html` marks."""
    study, membership = study_or_404(request, pk)
    context = project_context(membership, "batches")
    return study, context | {"study": study, "batch": study.batch, "part": part}
