"""Lets a dataset's page show its review, although its app may not import this one."""

from django import template

from annotation.privacy.bulk_mask import open_bulk_masks_of
from annotation.privacy.remask import remaskings_of
from annotation.privacy.review.queue import ReviewCounts, counts_of
from datasets.models import Dataset
from jobs.models import Job

register = template.Library()


@register.simple_tag
def review_counts(dataset: Dataset) -> ReviewCounts:
    return counts_of(dataset)


@register.simple_tag
def open_bulk_masks(dataset: Dataset) -> list[Job]:
    return open_bulk_masks_of(dataset)


@register.simple_tag
def last_remasking(dataset: Dataset) -> Job | None:
    return remaskings_of(dataset).order_by("pk").last()
