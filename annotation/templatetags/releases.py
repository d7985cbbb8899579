"""Lets the pages of features below releases speak of them."""

from typing import Any

from django import template

from accounts.models import Project
from annotation.releases.access_requests import with_waiting_requests

register = template.Library()


@register.inclusion_tag("releases/_waiting.html")
def waiting_requests(project: Project, release_id: int | None = None) -> dict[str, Any]:
    releases = project.releases.filter(pk=release_id) if release_id else project.releases.all()
    return {"releases": with_waiting_requests(releases)}


@register.simple_tag
def cited_releases(project: Project) -> list[str]:
    releases = project.releases.exclude(published_at=None).defer("held").order_by("pk")
    return [str(release) for release in releases]
