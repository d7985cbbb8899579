"""What a study's settings may be. The form and REST both reach these through `set_up_study`."""

import re

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.utils.translation import gettext as _

from annotation.models.studies import Outcome, Platform, Study
from annotation.studies.launch.study_id import is_confirmed_by_sync
from common.bounds import bounds, problems_in
from common.refusal import Refusal

MAX_CONSENT = 20_000
MAX_URL = 1000
# On Prolific, one failed check is enough only in a study shorter than this.
SHORT_STUDY_MINUTES = 5
PARAMETERS = ("participant", "submission", "study")
NUMBERS = [field.name for field in Study._meta.fields if "min_value" in bounds(Study, field.name)]

# By setting. A part of one is named like `endings.completed.code`.
Problems = dict[str, str]


class BadStudy(Refusal):
    def __init__(self, problems: Problems) -> None:
        super().__init__(" ".join(f"{name}: {words}" for name, words in problems.items()))
        self.problems = problems


def check_study(study: Study) -> Problems:
    problems = problems_in(study, NUMBERS)
    has_length = problems.keys().isdisjoint({"seconds_per_turn", "quota_turns", "quota_minutes"})
    if study.pass_mark is not None and not 0 < study.pass_mark <= 1:
        problems["pass_mark"] = _("It is a share of the answers: above 0, and at most 1 (100 per cent).")
    if study.quota_turns and study.quota_minutes:
        problems["quota_minutes"] = _("Give the quota in turns or in minutes, not both.")
    if study.platform not in Platform.values:
        problems["platform"] = _("Choose one of: %(names)s.") % {"names": ", ".join(Platform.values)}
    if not re.fullmatch(r"[A-Z]{3}", study.currency):
        problems["currency"] = _("Give the currency's three letters, such as USD or GBP.")
    if not re.fullmatch(r"[\w-]{0,100}", study.platform_study_id, re.ASCII):
        problems["platform_study_id"] = _("Give the id alone, not the address of the study's page.")
    if study.requires_signed_link and study.platform != Platform.PROLIFIC:
        problems["requires_signed_link"] = _("Only Prolific signs its links.")
    elif study.requires_signed_link and not study.platform_study_id:
        problems["platform_study_id"] = _("Signed links need it, or a link of any other study would pass.")
    if study.platform == Platform.PROLIFIC and has_length:
        problems = _prolific(study) | problems
    return problems | _parameters(study) | _endings(study)


def _prolific(study: Study) -> Problems:
    problems = {}
    if study.pass_mark is not None and study.tries < 2:
        problems["tries"] = _("Prolific requires at least two tries at a comprehension check.")
    is_short = study.quota is not None and study.quota * study.seconds_per_turn < SHORT_STUDY_MINUTES * 60
    if study.attention_checks and study.failures_to_stop < 2 and not is_short:
        problems["failures_to_stop"] = _(
            "Prolific requires at least two failed checks, unless the study is under five minutes."
        )
    if study.currency not in ("USD", "GBP"):
        problems["currency"] = _("Prolific pays in USD or GBP.")
    return problems


def _parameters(study: Study) -> Problems:
    problems, seen = {}, set()
    for role, name in study.parameters.items():
        if role not in PARAMETERS:
            problems["parameters"] = _("The parameters are: %(names)s.") % {"names": ", ".join(PARAMETERS)}
        elif not re.fullmatch(r"[\w.-]{1,60}", name, re.ASCII):
            problems[f"parameters.{role}"] = _("Give the name alone, in letters, digits, “_”, “.” and “-”.")
        elif name in seen:
            problems[f"parameters.{role}"] = _("Another parameter has this name.")
        seen.add(name)
    if study.platform == Platform.OTHER and "participant" not in study.parameters:
        problems["parameters.participant"] = _("Name the parameter that carries the worker's id.")
    return problems


def _endings(study: Study) -> Problems:
    if unknown := [name for name in study.endings if name not in Outcome.values]:
        words = _("There is no outcome “%(name)s”. The outcomes are: %(names)s.")
        return {"endings": words % {"name": unknown[0][:60], "names": ", ".join(Outcome.values)}}
    problems: Problems = {}
    owners: dict[str, Outcome] = {}
    finished = study.endings[Outcome.COMPLETED]
    for outcome in Outcome:
        code, url = study.endings[outcome]["code"], study.endings[outcome]["url"]
        if not re.fullmatch(r"[\w-]{1,64}", code, re.ASCII):
            problems[f"endings.{outcome}.code"] = _("A code has up to 64 letters, digits, “_” and “-”.")
        elif (owner := owners.setdefault(code.upper(), outcome)) != outcome:
            problems[f"endings.{outcome}.code"] = _(
                "“%(other)s” has this code too. Each outcome needs its own, to tell them apart."
            ) % {"other": owner.label}
        if url and not _is_web_address(url):
            problems[f"endings.{outcome}.url"] = _("Give a whole address, starting with https:// or http://.")
        elif url and outcome != Outcome.COMPLETED and _finishes(url, finished, study.platform):
            problems[f"endings.{outcome}.url"] = _(
                "This address is for finished work, so the worker would be counted as finished."
            )
    return problems


def _finishes(url: str, finished: dict[str, str], platform: str) -> bool:
    is_connects = platform == Platform.CONNECT and url == finished["url"]
    return is_connects or finished["code"] in re.findall(r"=([\w-]+)", url)


def _is_web_address(url: str) -> bool:
    try:
        URLValidator(["http", "https"])(url)
    except ValidationError:
        return False
    return len(url) <= MAX_URL


def check_change(before: Study, after: Study) -> Problems:
    """What workers who have arrived rely on. Their quota and pay are kept on their own rows."""
    outcomes = set(before.participations.values_list("outcome", flat=True).distinct())
    if not outcomes:
        return {}
    problems = {}
    if after.platform != before.platform:
        problems["platform"] = _("Workers have arrived, and are known by this platform's ids. It must stay.")
    if before.platform_study_id not in ("", after.platform_study_id) and is_confirmed_by_sync(before):
        problems["platform_study_id"] = _(
            "Prolific confirms that workers came from %(id)s, and pays them through it. It must stay."
        ) % {"id": before.platform_study_id}
    for outcome in outcomes & before.endings.keys():
        if (code := before.endings[outcome].get("code")) and code != after.endings[outcome]["code"]:
            problems[f"endings.{outcome}.code"] = _(
                "Workers have been given %(code)s, so it must stay. Add it on the platform instead."
            ) % {"code": code}
    return problems
