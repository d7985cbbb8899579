"""Lets a dataset's page show its review, although its app may not import this one."""

from typing import Any

from django import template

from accounts.models import Membership
from annotation.privacy.review_queue import counts_of
from datasets.models import Dataset

register = template.Library()


@register.inclusion_tag("privacy/review_section.html")
def review_section(dataset: Dataset, membership: Membership) -> dict[str, Any]:
    return {"dataset": dataset, "membership": membership, "counts": counts_of(dataset)}
