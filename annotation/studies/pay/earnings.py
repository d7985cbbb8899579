"""What a participation earns. Gold, agreement, standing and the labels themselves are never read."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from math import sqrt
from statistics import median

from django.db import models
from django.utils.translation import gettext_lazy as _

from annotation.models.pay import ZERO
from annotation.models.studies import Outcome, Participation, Platform, Step, Study
from annotation.models.submission_status import HANDED_BACK, WITHOUT_REWARD, SubmissionStatus
from annotation.studies.pay.money import pay_for

# Prolific approves by itself whatever is left unreviewed, however it ended here.
APPROVABLE = (SubmissionStatus.APPROVED, SubmissionStatus.AWAITING_REVIEW)
NO_APPROVAL = (Platform.LINK, Platform.INVITED)

Terms = tuple[str, Decimal, int | None]


class Basis(models.TextChoices):
    REWARD = "reward", _("The full reward")
    TIME = "time", _("Their time")
    NOTHING = "nothing", _("Nothing")


@dataclass(frozen=True)
class Pace:
    """Of those who finished on the same terms."""

    active_seconds: float
    elapsed_seconds: float
    at_minimum: Decimal
    at_target: Decimal


def terms_of(participation: Participation) -> Terms:
    return participation.currency, participation.reward, participation.quota


def basis_of(participation: Participation) -> Basis:
    if (
        not participation.reward
        or participation.is_unknown
        or participation.platform_status == SubmissionStatus.REJECTED
    ):
        return Basis.NOTHING
    if participation.outcome == Outcome.COMPLETED:
        return Basis.REWARD
    never_began = participation.outcome == Outcome.NO_CONSENT or participation.furthest_step == Step.CONSENT
    return Basis.NOTHING if never_began and not participation.work_seconds else Basis.TIME


def finished_early(participation: Participation) -> bool:
    return participation.outcome == Outcome.COMPLETED and participation.turns_done < (
        participation.quota or 0
    )


def hourly_for(study: Study, participation: Participation) -> Decimal:
    """Raising the study's rates raises the pay for time. Lowering them does not lower it."""
    current = max(study.minimum_hourly, study.target_hourly)
    if participation.hourly is None:
        return current
    return max(participation.hourly, current if participation.currency == study.currency else ZERO)


def platform_reward(study: Study, participation: Participation) -> Decimal:
    """What approving the submission pays, or has paid. It may be more than was earned."""
    status = participation.platform_status
    if study.platform in NO_APPROVAL or status in WITHOUT_REWARD or participation.is_unknown:
        return ZERO
    return participation.reward if status in APPROVABLE or basis_of(participation) == Basis.REWARD else ZERO


def paces(study: Study, participations: Iterable[Participation]) -> dict[Terms, Pace]:
    """By terms, since a pilot's short submissions say nothing of the long ones that follow."""
    finishers = defaultdict(list)
    for participation in participations:
        if basis_of(participation) == Basis.REWARD:
            finishers[terms_of(participation)].append(participation)
    return {terms: _pace(study, alike) for terms, alike in finishers.items()}


def _pace(study: Study, finishers: list[Participation]) -> Pace:
    # Those whose work ran out would shorten the median, and with it everybody's top-up.
    timed = [one for one in finishers if not finished_early(one)] or finishers
    active = median(one.active_seconds for one in timed)
    clocked = [one for one in timed if study.platform != Platform.PROLIFIC or _is_in_time(study, one)]
    elapsed = median(map(_elapsed, clocked)) if clocked else active
    if timed[0].currency != study.currency:
        promised = pay_for(active, hourly_for(study, timed[0]))
        return Pace(active, elapsed, promised, promised)
    # Prolific judges its minimum by its own clock, which does not stop while a worker is idle.
    judged = max(active, elapsed) if study.platform == Platform.PROLIFIC else active
    at_minimum = pay_for(judged, study.minimum_hourly)
    return Pace(active, elapsed, at_minimum, max(at_minimum, pay_for(active, study.target_hourly)))


def _elapsed(participation: Participation) -> float:
    return ((participation.ended_at or participation.last_seen_at) - participation.started_at).total_seconds()


def _is_in_time(study: Study, participation: Participation) -> bool:
    """Prolific allows 2 + 2t + 2√t minutes for an estimate of t. Whoever took longer had left meanwhile."""
    # The estimate is not known here, but the reward must pay the minimum for it.
    longest = float(participation.reward / study.minimum_hourly) * 60 if study.minimum_hourly else 0
    minutes = max(longest, participation.active_seconds / 60)
    is_within_limit = _elapsed(participation) / 60 <= 2 + 2 * minutes + 2 * sqrt(minutes)
    return is_within_limit and participation.platform_status not in HANDED_BACK


def pay_and_top_up(study: Study, participation: Participation, pace: Pace | None) -> tuple[Decimal, Decimal]:
    top_up = max(ZERO, pace.at_target - participation.reward) if pace else ZERO
    basis = basis_of(participation)
    if basis == Basis.REWARD:
        return participation.reward, top_up
    if basis == Basis.NOTHING:
        return ZERO, ZERO
    # Stopping never pays better than finishing.
    for_time = pay_for(participation.active_seconds, hourly_for(study, participation))
    pay = min(for_time, participation.reward)
    return pay, min(for_time - pay, top_up)
