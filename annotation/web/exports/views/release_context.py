"""What the members' pages and the outsiders' share."""

from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from annotation.http.downloads.releases import download_response, flagged_documents
from annotation.models.releases import AccessRequest, Release
from annotation.releases import citation
from annotation.releases.details import Details
from common.forms import absolute_url
from common.refusal import Refusal
from datasets.models import Conversation

_PLACES = {
    "turn": _("A turn's text or speaker"),
    "answer": _("An answer"),
    "resolved": _("A resolved label"),
    "persona": _("A persona"),
    "contributor": _("The contributor's details"),
    "metadata": _("Metadata or an id"),
    "document": _("Your own words"),
}


def about(request: HttpRequest, release: Release) -> dict[str, Any]:
    return {
        "release": release,
        "details": Details(**release.details),
        "citation": citation.citation(release),
        "bibtex": citation.bibtex(release),
        "pull": f"turnmark pull {absolute_url(request, reverse('api:release', args=[release.pk]))}",
    }


def findings_in_words(release: Release) -> list[dict[str, Any]]:
    ids = [finding["conversation"] for finding in release.findings if finding["conversation"]]
    names = dict(Conversation.objects.filter(pk__in=ids).values_list("pk", "name"))
    try:
        lines = {path: text.decode().splitlines() for path, text in flagged_documents(release).items()}
    except Refusal:
        lines = {}
    return [
        finding
        | {
            "where": _PLACES[finding["place"]],
            "name": names.get(finding["conversation"]),
            "text": lines[finding["file"]][finding["line"] - 1] if finding["file"] in lines else "",
            "is_of_scheme": (finding["file"] or "").startswith(("CODEBOOK", "schemes/")),
            "kinds": [kind.replace("_", " ") for kind in finding["kinds"]],
        }
        for finding in release.findings
    ]


def file_or_reason(
    request: HttpRequest, release: Release, path: str | None, *, by: User | AccessRequest
) -> HttpResponseBase:
    try:
        return download_response(request, release, path, by=by)
    except Refusal as refusal:
        # Not a redirect: a download manager would save the page as the file.
        return render(request, "releases/no_file.html", {"reason": refusal}, status=refusal.http_status)
