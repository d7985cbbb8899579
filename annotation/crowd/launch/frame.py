"""What every page of a batch's Study tab needs."""

from typing import Any

from django.http import HttpRequest

from accounts.access import project_context
from annotation.crowd.access import study_or_404
from annotation.crowd.models import Study


def study_context(request: HttpRequest, pk: int, part: str) -> tuple[Study, dict[str, Any]]:
    """`part` is one of overview, setup, training, submissions, pay, questions and invitations."""
    study, membership = study_or_404(request, pk)
    context = project_context(membership, "batches")
    return study, context | {"study": study, "batch": study.batch, "part": part}
