"""The shapes of the REST calls. The engine, not these classes, checks a scheme on the way in."""

from dataclasses import asdict
from typing import Any

from rest_framework import serializers

from annotation.schemes.engine import Scheme
from annotation.schemes.history import Version
from annotation.schemes.saving import Plan


class SchemeSerializer(serializers.Serializer):
    key = serializers.CharField()
    version = serializers.IntegerField(required=False)
    title = serializers.CharField()
    summary = serializers.CharField(allow_blank=True, required=False)
    citation = serializers.CharField(allow_blank=True, required=False)
    compares_replies = serializers.BooleanField(required=False)
    options = serializers.DictField(required=False)
    questions = serializers.ListField(child=serializers.DictField())
    built_in = serializers.BooleanField(read_only=True)


class SchemeChangeSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text="`added`, `removed` or `changed`.")
    what = serializers.CharField()
    before = serializers.CharField(allow_blank=True)
    after = serializers.CharField(allow_blank=True)


class SavedSchemeSerializer(SchemeSerializer):
    outcome = serializers.CharField(help_text="`created`, `replaced`, `new_version` or `unchanged`.")
    changes = SchemeChangeSerializer(many=True)


class SchemeVersionSerializer(serializers.Serializer):
    version = serializers.IntegerField()
    title = serializers.CharField()
    saved_at = serializers.DateTimeField(allow_null=True)
    batches = serializers.ListField(child=serializers.IntegerField())
    changes = SchemeChangeSerializer(many=True, help_text="Since the version before.")


class SaveParameters(serializers.Serializer):
    dry_run = serializers.BooleanField(default=False, help_text="Say what would happen, and save nothing.")


def scheme_data(scheme: Scheme, *, is_own: bool) -> dict[str, Any]:
    data = scheme.model_dump(mode="json", exclude={"questions"})
    return data | {"questions": scheme.outline, "built_in": not is_own}


def plan_data(plan: Plan) -> dict[str, Any]:
    changes = [asdict(change) for change in plan.changes]
    return scheme_data(plan.scheme, is_own=True) | {"outcome": plan.outcome, "changes": changes}


def version_data(version: Version) -> dict[str, Any]:
    return {
        "version": version.scheme.version,
        "title": version.scheme.title,
        "saved_at": version.row.created_at if version.row else None,
        "batches": [batch.pk for batch in version.batches],
        "changes": [asdict(change) for change in version.changes],
    }
