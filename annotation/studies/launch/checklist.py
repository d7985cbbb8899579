"""What to put right before workers come. It advises: the lead may open the batch regardless."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

from django.db.models import Count, Q
from django.urls import reverse
from django.utils.translation import gettext as _

from annotation.labelling.batches.credentials import shared_link, unused_links
from annotation.labelling.statistics.cache import batch_count
from annotation.models.collections import Collection, collection_of
from annotation.models.studies import Outcome, Platform, Study
from annotation.studies.checks.attention import checks_within
from annotation.studies.flow.modes import work_of
from annotation.studies.launch.consent import blanks_in
from annotation.studies.launch.estimate import StudyEstimate
from annotation.studies.launch.pay_terms import prolific_reward
from annotation.studies.launch.services import USUAL_HOURLY
from annotation.studies.launch.study_id import ids_turned_away, is_borne_out, sync_error
from annotation.studies.launch.validation import SHORT_STUDY_MINUTES
from annotation.studies.training.steps import training_problems
from datasets.models import WITHHELD, MaskingMode, Review

PAID_PLATFORMS = (Platform.PROLIFIC, Platform.CONNECT, Platform.OTHER)
LOCAL_ENDINGS = (".local", ".localhost", ".internal", ".lan", ".home.arpa", ".test")

Level = Literal["problem", "warning", "ok"]
Finding = tuple[Level, str, str]


@dataclass(frozen=True)
class Check:
    key: str
    title: str
    level: Level
    message: str
    fix: str


def checklist_of(study: Study, estimate: StudyEstimate, *, site: str, may_review: bool) -> list[Check]:
    """The worst first. `site` is the address that links are made with."""
    own: tuple[tuple[str, str, Iterator[Finding]], ...]
    if collection := collection_of(study):
        own = (
            ("task", _("Task"), _task(collection)),
            ("masking", _("Masking"), _masking_of_gifts(study)),
            ("places", _("Places"), _places_to_give(study)),
        )
    else:
        own = (
            ("masking", _("Masking"), _masking(study, may_review)),
            ("places", _("Places"), _places(study, estimate)),
            ("training", _("Training"), _training(study)),
            ("attention_checks", _("Attention checks"), _attention_checks(study, estimate)),
        )
    found = (
        *own,
        ("study_id", _("The study's id"), _study_id(study)),
        ("codes", _("Codes"), _codes(study)),
        ("address", _("Address"), _address(study, site)),
        ("pay", _("Pay"), _pay(study, estimate)),
        ("consent", _("Consent"), _consent(study)),
    )
    checks = [Check(key, title, *finding) for key, title, findings in found for finding in findings]
    return sorted(checks, key=lambda check: ("problem", "warning", "ok").index(check.level))


def _setting(study: Study, anchor: str) -> str:
    return reverse("launch:setup", args=[study.pk], fragment=anchor)


def _masking(study: Study, may_review: bool) -> Iterator[Finding]:
    batch, dataset = study.batch, study.batch.dataset
    items = batch.items.filter(is_erased=False)
    if batch.pilot_end is not None:
        items = items.filter(batch.handed_out | Q(is_gold=True))
    unmasked = Q(conversation__upload__masking=MaskingMode.OFF)
    if dataset.masking == MaskingMode.OFF:
        unmasked |= Q(conversation__upload=None) | Q(conversation__upload__masking="")
    unread = Q(conversation__review=Review.OPTIONAL)
    count = partial(
        items.aggregate,
        all=Count("conversation", distinct=True),
        bare=Count("conversation", distinct=True, filter=unmasked & unread),
        unread=Count("conversation", distinct=True, filter=unread),
        held=Count("conversation", distinct=True, filter=Q(conversation__review__in=WITHHELD)),
    )
    counts = batch_count(batch, "masking", count)
    fix = reverse("privacy:review", args=[dataset.pk]) if may_review else dataset.get_absolute_url()
    if counts["bare"]:
        words = _(
            "Masking was off for %(bare)d of %(all)d conversations. Workers would read them as written."
        )
        yield "problem", words % counts, dataset.get_absolute_url()
    elif counts["unread"]:
        words = _(
            "The masks of %(unread)d of %(all)d conversations are not reviewed. Masking can miss things."
        )
        yield "warning", words % counts, fix
    if counts["held"]:
        words = _("%(held)d of %(all)d conversations wait for a privacy review, and no worker gets them.")
        yield "problem", words % counts, fix
    elif not counts["unread"]:
        yield "ok", _("Every conversation has been reviewed."), ""


def _task(collection: Collection) -> Iterator[Finding]:
    study, problems = collection.study, work_of(collection.way).problems(collection)
    for problem in problems:
        yield "problem", problem, collection.settings_address
    if study.shows_instructions and not study.batch.instructions:
        fix = reverse("batches:settings", args=[study.pk])
        yield "warning", _("The instructions step is on, and you have written none."), fix
    elif not problems:
        yield "ok", _("It has what it needs."), ""


def _masking_of_gifts(study: Study) -> Iterator[Finding]:
    dataset = study.batch.dataset
    fix = reverse("datasets:settings", args=[dataset.pk])
    if dataset.masking == MaskingMode.OFF:
        yield "problem", _("The dataset masks nothing, so what people give is stored as written."), fix
    elif dataset.masking == MaskingMode.PATTERNS:
        yield "warning", _("The dataset masks by patterns only, so names stay as written."), fix
    else:
        yield "ok", _("What people give is masked before anyone can read it."), ""


def _places_to_give(study: Study) -> Iterator[Finding]:
    if study.places is not None:
        yield "ok", _("Places are limited to %(has)d.") % {"has": study.places}, ""
    elif study.reward:
        yield "warning", _("Places are not limited here, so neither is the cost."), _setting(study, "quota")
    else:
        yield "ok", _("Places are not limited here."), ""


def _codes(study: Study) -> Iterator[Finding]:
    fix = _setting(study, "endings")
    endings = {outcome: study.endings.get(outcome, {}) for outcome in Outcome}
    if missing := [str(outcome.label) for outcome, ending in endings.items() if not ending.get("code")]:
        yield "problem", _("These outcomes have no code: %(names)s.") % {"names": ", ".join(missing)}, fix
    elif study.platform in (Platform.CONNECT, Platform.OTHER) and not endings[Outcome.COMPLETED].get("url"):
        yield "warning", _("Finished work has no return address, so workers must type their code in."), fix
    elif study.platform == Platform.PROLIFIC and not study.platform_study_id:
        words = _("The study's id on Prolific is missing. Matching and paying submissions need it.")
        yield "warning", words, _setting(study, "platform")
    else:
        yield "ok", _("Each outcome has a code of its own."), ""


def _study_id(study: Study) -> Iterator[Finding]:
    ours, fix = study.platform_study_id, _setting(study, "platform")
    if not ours:
        return
    is_in_doubt = not is_borne_out(study)
    if named := ids_turned_away(study):
        words = _(
            "Someone was turned away because they came from %(named)s, while the set-up has %(ours)s. "
            "Compare it with the study's id on the platform, and check which studies there use this link."
        )
        if study.requires_signed_link and not hasattr(study.batch.project, "platform_key"):
            words += " " + _("A quota study with signed links needs a token.")
        yield "problem" if is_in_doubt else "warning", words % {"named": ", ".join(named), "ours": ours}, fix
    if study.platform == Platform.PROLIFIC and is_in_doubt:
        if error := sync_error(study):
            yield "problem", _("The last sync failed.") + " " + error, fix
        elif not named and not re.fullmatch(r"[0-9a-f]{24}", ours):
            yield (
                "warning",
                _("Prolific's ids are usually 24 characters, 0 to 9 and a to f. Check this one."),
                fix,
            )


def _is_local(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(LOCAL_ENDINGS)


def _address(study: Study, site: str) -> Iterator[Finding]:
    """Judged by its form alone: that this server can reach itself would prove nothing."""
    parts, fix = urlsplit(site), reverse("launch:overview", args=[study.pk], fragment="link")
    host, named = parts.hostname or "", {"site": site.rstrip("/")}
    if not shared_link(study.batch) and not unused_links(study.batch).exists():
        yield "problem", _("The batch has no link that admits workers."), study.batch.get_absolute_url()
    elif _is_local(host):
        is_own = host in ("localhost", "::1") or host.startswith("127.")
        words = _(
            "Links start with %(site)s, which workers outside this computer or network cannot reach. "
            "Set TURNMARK_URL to the server's public address, and restart it."
        )
        yield "problem" if is_own or study.platform in PAID_PLATFORMS else "warning", words % named, fix
    elif parts.scheme != "https":
        yield "warning", _("%(site)s is not HTTPS, so conversations would travel unencrypted.") % named, fix
    else:
        yield "ok", _("Links start with %(site)s. Try it once from another network.") % named, ""


def _places(study: Study, estimate: StudyEstimate) -> Iterator[Finding]:
    figures = {"has": study.places, "needs": estimate.places, "most": estimate.places_at_most}
    fix = _setting(study, "quota")
    if study.quota is None and not study.batch.cap and study.platform in PAID_PLATFORMS:
        yield "warning", _("There is no quota, so a participation lasts until the work runs out."), fix
    if study.places is None:
        yield "ok", _("Places are not limited here. The work needs about %(needs)d.") % figures, ""
    elif study.places < estimate.places:
        yield "problem", _("The work needs about %(needs)d places, and the study has %(has)d.") % figures, fix
    elif study.places < estimate.places_at_most:
        words = _("Added raters could take up to %(most)d places, and the study has %(has)d.")
        yield "warning", words % figures, fix
    else:
        yield "ok", _("The work needs about %(needs)d places, and the study has %(has)d.") % figures, ""


def _pay(study: Study, estimate: StudyEstimate) -> Iterator[Finding]:
    if (theirs := prolific_reward(study)) and theirs.differs_from(study):
        words = _("The reward on Prolific is %(theirs)s, but the set-up has %(reward).2f %(currency)s.")
        named = {"theirs": theirs, "reward": study.reward, "currency": study.currency}
        yield "problem", words % named, _setting(study, "pay")
    figures = {
        "currency": study.currency,
        "hourly": estimate.hourly,
        "minimum": study.minimum_hourly,
        "target": study.target_hourly,
        "least": estimate.reward_for_minimum,
        "fair": estimate.reward_for_target,
    }
    if not study.reward and study.platform not in PAID_PLATFORMS:
        yield "ok", _("The study is unpaid."), ""
        return
    for currency, rates in USUAL_HOURLY.items():
        if currency != study.currency and all(getattr(study, name) == rates[name] for name in rates):
            words = _(
                "The hourly rates of %(minimum)s and %(target)s are the usual ones in %(other)s, "
                "but the study pays in %(currency)s. They set top-ups and the pay for time."
            )
            yield "warning", words % (figures | {"other": currency}), _setting(study, "pay")
    if estimate.hourly < study.minimum_hourly:
        words = _(
            "Pay comes to %(hourly)s %(currency)s an hour, under the minimum of %(minimum)s. "
            "Pay at least %(least)s for a participation, or shorten the work."
        )
        yield "problem", words % figures, _setting(study, "pay")
    elif estimate.hourly < study.target_hourly:
        words = _(
            "Pay comes to %(hourly)s %(currency)s an hour. "
            "Your target of %(target)s takes %(fair)s for a participation."
        )
        yield "warning", words % figures, _setting(study, "pay")
    else:
        yield "ok", _("Pay comes to %(hourly)s %(currency)s an hour.") % figures, ""


def _training(study: Study) -> Iterator[Finding]:
    problems = training_problems(study)
    for problem in problems:
        yield "problem", problem, reverse("training:manage", args=[study.pk])
    if not problems:
        yield "ok", _("The training steps that are on have what they need."), ""


def _attention_checks(study: Study, estimate: StudyEstimate) -> Iterator[Finding]:
    if not study.attention_checks:
        return
    fix, turns = _setting(study, "steps"), estimate.turns_per_submission
    figures = {
        "set": study.attention_checks,
        "met": checks_within(turns, study.attention_checks, study.quota),
        "limit": study.failures_to_stop,
        "turns": turns,
        "minutes": estimate.minutes,
    }
    if study.attention_checks < study.failures_to_stop:
        words = _(
            "They can stop nobody: that takes %(limit)d failed checks, and a submission has only %(set)d. "
            "Give it at least %(limit)d."
        )
        yield "problem", words % figures, fix
    elif turns and figures["met"] < study.failures_to_stop:
        words = _(
            "A submission of about %(turns)d turns may meet only %(met)d of the %(set)d checks, too few to "
            "stop anyone. Set a quota that the work can fill, and they are spread over it."
        )
        yield "problem", words % figures, _setting(study, "quota")
    elif (
        study.platform == Platform.PROLIFIC
        and study.failures_to_stop < 2
        and estimate.minutes > SHORT_STUDY_MINUTES
    ):
        words = _(
            "With its other steps the study takes about %(minutes)d minutes. Prolific allows stopping at one "
            "failed check only under five."
        )
        yield "problem", words % figures, fix
    else:
        yield "ok", _("A worker who fails %(limit)d of %(set)d is stopped.") % figures, ""


def _consent(study: Study) -> Iterator[Finding]:
    fix = _setting(study, "consent")
    if study.consent is None:
        yield "problem" if collection_of(study) else "warning", _("Workers are not asked for consent."), fix
    elif blanks := blanks_in(study.consent.text):
        yield "problem", _("The text still has blanks: %(blanks)s.") % {"blanks": ", ".join(blanks[:5])}, fix
    else:
        yield "ok", _("Workers are asked to agree to version %(n)d.") % {"n": study.consent.version}, ""
