"""Turning a working copy into a saved scheme."""

import hashlib
from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import User
from accounts.refusal import Refusal
from annotation.editor.copies import Overtaken, is_of_a_saved_scheme, read_copy
from annotation.editor.models import WorkingCopy
from annotation.schemes import saving
from annotation.schemes.catalogue import lock_schemes


class NeedsReview(Exception):
    """The lead has not yet seen what this save would do."""


@dataclass(frozen=True)
class Review:
    plan: saving.Plan
    # The scheme was saved by other means after this copy was opened.
    is_stale: bool
    # Names what was shown, so that agreeing to it cannot agree to anything else.
    token: str

    @property
    def is_needed(self) -> bool:
        return self.plan.outcome == "new_version" or (self.is_stale and self.plan.outcome == "replaced")


def review_copy(copy: WorkingCopy) -> Review:
    scheme = read_copy(copy).scheme
    if scheme is None:
        raise Refusal(_("The scheme was not saved. Mend its problems first."))
    plan = (saving.plan_update if is_of_a_saved_scheme(copy) else saving.plan_creation)(copy.project, scheme)
    current = plan.current.source if plan.current else ""
    token = hashlib.sha256(f"{copy.revision} {plan.outcome} {current}".encode()).hexdigest()
    return Review(plan, current != copy.base, token)


@transaction.atomic
def save_copy(copy: WorkingCopy, *, seen: int, reviewed: str = "", actor: User) -> saving.Plan:
    lock_schemes(copy.project)
    copy = WorkingCopy.objects.select_for_update().get(pk=copy.pk)
    if copy.revision != seen:
        raise Overtaken(copy)
    review = review_copy(copy)
    if review.is_needed and reviewed != review.token:
        raise NeedsReview
    save = saving.create_scheme if review.plan.outcome == "created" else saving.update_scheme
    plan = save(copy.project, review.plan.scheme, actor=actor)
    copy.delete()
    return plan
