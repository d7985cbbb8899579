from django.db import models

from accounts.models import Project


class SchemeVersion(models.Model):
    """A project's frozen copy of a scheme. A row never changes; a change is a new row."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="schemes")
    key = models.CharField(max_length=60)
    version = models.PositiveIntegerField()
    # JSON as text: Postgres would reorder the keys of a JSON column, and the text keys a cache.
    source = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "key", "version"], name="one_row_a_version")
        ]
