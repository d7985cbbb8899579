import json
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse

from accounts.models import Project, User
from datasets.formats.storable_text import storable


class SchemeVersion(models.Model):
    """One version of a project's own scheme, or its frozen copy of a built-in one.

    Once a batch or an answer uses a row it never changes; a change is a new row.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="schemes")
    key = models.CharField(max_length=60)
    version = models.PositiveIntegerField()
    # JSON as text: Postgres would reorder the keys of a JSON column, and the text keys a cache.
    source = models.TextField()
    # Stored, not told from the key: a later release may ship a built-in scheme with a lead's key.
    is_own = models.BooleanField(default=False, db_default=False)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "key", "version"], name="one_row_a_version")
        ]


class WorkingCopyQuerySet(models.QuerySet["WorkingCopy"]):
    def unsaved(self) -> "WorkingCopyQuerySet":
        return self.filter(has_changes=True).select_related("updated_by").order_by("-updated_at")


class WorkingCopy(models.Model):
    """What the editor holds between saves. It need not be a valid scheme, and the leads share it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="working_copies")
    key = models.CharField(max_length=60, blank=True, help_text="Of the saved scheme. Blank for a new one.")
    base = models.TextField(blank=True, help_text="The saved scheme's source when this copy was opened.")
    # `data`, and `yaml` if the last edit was made there. As escaped JSON, so it can hold any character.
    content = models.TextField()
    last_good = models.TextField(blank=True, help_text="The source that the preview shows.")
    has_changes = models.BooleanField(default=True)
    revision = models.PositiveIntegerField(default=0)
    # The last writer's tab and its count of requests, so that a retry is not taken for a rival.
    tab = models.CharField(max_length=40, blank=True)
    sequence = models.PositiveIntegerField(default=0)
    updated_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    objects = WorkingCopyQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "key"], condition=~Q(key=""), name="one_copy_a_scheme")
        ]

    def get_absolute_url(self) -> str:
        return reverse("editor:edit", args=[self.pk])

    @property
    def data(self) -> dict[str, Any]:
        return json.loads(self.content)["data"]

    @property
    def yaml(self) -> str | None:
        return json.loads(self.content).get("yaml")

    @cached_property
    def title(self) -> str:
        return storable(self.data.get("title", "")).strip()[:200]
