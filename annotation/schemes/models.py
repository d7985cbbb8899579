from django.db import models

from accounts.models import Project, User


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
