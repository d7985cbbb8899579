"""Lets a dataset's page show its review, although its app may not import this one."""

from django import template

from annotation.privacy.review_queue import ReviewCounts, counts_of
from datasets.models import Dataset

register = template.Library()


@register.simple_tag
def review_counts(dataset: Dataset) -> ReviewCounts:
    return counts_of(dataset)
