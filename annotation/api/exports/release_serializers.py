from typing import Any

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers

from annotation.models.releases import AccessRequest, Download, Release, ReleaseState
from annotation.releases import citation as releases_citation
from annotation.releases.access_requests import MOST_SAMPLED
from annotation.releases.details import (
    COARSENING_CHOICES,
    DATASHEET_QUESTIONS,
    LABEL_CHOICES,
    LICENCE_CHOICES,
    MOST_FIELDS,
    OWN_LICENCE,
)
from annotation.releases.disclosure import upgrade_notice
from annotation.releases.field_summary import Survey
from annotation.releases.fields import is_field
from common.api.validation import ListField, StrictSerializer
from common.bounds import bounds
from common.forms import absolute_url

MOST_DAYS = 3650


def _id(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=10**18, required=False, **options)


def _words(most: int, **options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=most, allow_blank=True, default="", **options)


class FieldChoiceSerializer(StrictSerializer):
    fields = ListField(  # type: ignore[assignment]
        child=serializers.CharField(max_length=1000, trim_whitespace=False),
        max_length=MOST_FIELDS,
        default=list,
        help_text="The opt-in fields to include, as `release-fields/` of the batch or dataset names them.",
    )
    coarsen = ListField(
        child=serializers.ChoiceField(COARSENING_CHOICES), default=list, help_text="Applies to those fields."
    )

    def validate_fields(self, names: list[str]) -> list[str]:
        if unknown := [name for name in names if not is_field(name)]:
            words = _("“%(name)s” is not the name of a field, such as meta.title or person.age.")
            raise serializers.ValidationError(words % {"name": unknown[0][:60]})
        return sorted(set(names))

    def validate_coarsen(self, ways: list[str]) -> list[str]:
        return sorted(set(ways))


def check_fields(names: list[str], survey: Survey) -> None:
    """A misspelt name would leave its field out of a release that cannot be changed."""
    if survey.is_complete and (missing := sorted(set(names) - {each.name for each in survey.fields})):
        words = _("The data has no field called “%(name)s”.") % {"name": missing[0][:60]}
        raise serializers.ValidationError({"fields": [words]})


class ReleaseFieldSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField()
    conversations = serializers.IntegerField(help_text="How many of those that were read have it.")
    samples = ListField(child=serializers.CharField())


class UniquenessSerializer(serializers.Serializer):
    people = serializers.IntegerField(help_text="A conversation with no contributor counts as one.")
    unique = serializers.IntegerField(help_text="Those whose values of the fields nobody else has.")


class FieldSurveySerializer(serializers.Serializer):
    conversations = serializers.IntegerField()
    conversations_read = serializers.IntegerField(help_text="Fewer where the fields come from a sample.")
    fields = ReleaseFieldSerializer(many=True)  # type: ignore[assignment]
    uniqueness = UniquenessSerializer(
        allow_null=True, help_text="By the `fields` asked for, if about people."
    )


class NewReleaseSerializer(FieldChoiceSerializer):
    batch = _id(help_text="Give this or `dataset`.")
    dataset = _id()
    name = serializers.RegexField(r"^[^\r\n]+$", **bounds(Release, "name"))
    version = serializers.RegexField(r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=30, default="1.0.0")
    authors = ListField(
        child=serializers.CharField(max_length=200),
        min_length=1,
        max_length=200,
        help_text="`Family, Given` for a person, or a group's name.",
    )
    licence = serializers.ChoiceField(LICENCE_CHOICES)
    licence_text = _words(50_000, help_text="With the licence `other`.")
    description = _words(5000)
    year = serializers.IntegerField(min_value=1900, max_value=2999, required=False)
    contact = serializers.EmailField(max_length=254, allow_blank=True, default="")
    doi = serializers.RegexField(r"^10\.[0-9]{4,9}/[^\s{}\\]+$", max_length=200, allow_blank=True, default="")
    labels = serializers.ChoiceField(LABEL_CHOICES, default="both")
    splits = ListField(
        child=serializers.IntegerField(min_value=0, max_value=100),
        default=list,
        help_text="Percentages for train, validation and test.",
    )
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)
    datasheet = serializers.DictField(
        child=serializers.CharField(max_length=10_000, allow_blank=True),
        default=dict,
        help_text=f"Your answers, by these keys: {', '.join(DATASHEET_QUESTIONS)}.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        errors = {}
        if ("batch" in attrs) == ("dataset" in attrs):
            errors["batch"] = _("Choose either a batch or a dataset.")
        if (attrs["licence"] == OWN_LICENCE) != bool(attrs["licence_text"]):
            errors["licence_text"] = _("A licence of your own needs its text, and a standard one takes none.")
        if attrs["splits"] and (len(attrs["splits"]) != 3 or sum(attrs["splits"]) != 100):
            errors["splits"] = _("Give three percentages that add up to 100.")
        if attrs["datasheet"].keys() - DATASHEET_QUESTIONS.keys():
            errors["datasheet"] = _("The keys are: %(keys)s.") % {"keys": ", ".join(DATASHEET_QUESTIONS)}
        if errors:
            raise serializers.ValidationError(errors)
        return {"year": timezone.now().year} | attrs


class ReleaseFilterSerializer(serializers.Serializer):
    project = _id()
    dataset = _id()
    batch = _id()


class ReleaseFileSerializer(serializers.Serializer):
    path = serializers.CharField()
    size = serializers.IntegerField()
    sha256 = serializers.CharField()


class ManifestSerializer(serializers.Serializer):
    format = serializers.CharField()
    format_version = serializers.IntegerField()
    name = serializers.CharField()
    version = serializers.CharField()
    licence = serializers.CharField()
    labels = serializers.CharField()
    splits = ListField(child=serializers.IntegerField())
    seed = serializers.IntegerField()
    fields = ListField(  # type: ignore[assignment]
        child=serializers.CharField(), required=False, help_text="The opt-in fields that it holds."
    )
    coarsen = ListField(child=serializers.CharField(), required=False)
    uniqueness = UniquenessSerializer(required=False)
    counts = serializers.DictField(child=serializers.IntegerField())
    scan = serializers.DictField()
    files = ReleaseFileSerializer(many=True)


class ReleaseSerializer(serializers.ModelSerializer):
    dataset = serializers.IntegerField(
        source="source.dataset", help_text="A withdrawn release's may be gone."
    )
    batch = serializers.IntegerField(source="source.batch", allow_null=True)
    state = serializers.ChoiceField(ReleaseState.choices)
    error = serializers.CharField(allow_null=True)
    manifest = ManifestSerializer(allow_null=True)
    files = ReleaseFileSerializer(many=True, help_text="The manifest's files, and `manifest.json` itself.")
    file_name = serializers.CharField()
    file_url = serializers.SerializerMethodField()
    citation = serializers.SerializerMethodField()
    source_name = serializers.CharField(help_text="The batch's or dataset's name, also once it is deleted.")
    notice = serializers.SerializerMethodField()

    class Meta:
        model = Release
        fields = (
            *("id", "project", "dataset", "batch", "job", "name", "version", "state", "error", "citation"),
            *("manifest", "files", "file_name", "file_url", "size", "sha256", "finding_count", "is_public"),
            *("created_at", "published_at", "withdrawn_at", "withdrawn_reason", "successor", "notice"),
            "source_name",
        )
        read_only_fields = ("size", "sha256", "finding_count", "is_public", "withdrawn_reason")

    def get_file_url(self, release: Release) -> str | None:
        if release.state != ReleaseState.PUBLISHED:
            return None
        return absolute_url(self.context["request"], reverse("api:release_zip", args=[release.pk]))

    def get_citation(self, release: Release) -> str:
        return releases_citation.citation(release)

    def get_notice(self, release: Release) -> str | None:
        """Says so where a successor holds fewer fields than the release before it."""
        return upgrade_notice(release)


class ScanFindingSerializer(serializers.Serializer):
    place = serializers.CharField()
    kinds = ListField(child=serializers.CharField())
    conversation = serializers.IntegerField(allow_null=True)
    turn = serializers.IntegerField(allow_null=True)
    file = serializers.CharField(allow_null=True)
    line = serializers.IntegerField(allow_null=True)


class ReleaseScanSerializer(serializers.Serializer):
    finding_count = serializers.IntegerField()
    findings = ScanFindingSerializer(many=True)
    override_reason = serializers.CharField(allow_blank=True)


class ScanOverrideSerializer(StrictSerializer):
    reason = serializers.CharField(**bounds(Release, "override_reason"))


class ReleasePageSerializer(StrictSerializer):
    is_public = serializers.BooleanField()
    terms = _words(bounds(Release, "terms")["max_length"])
    sample = ListField(
        child=serializers.CharField(max_length=200),
        max_length=MOST_SAMPLED,
        default=list,
        help_text="Conversations' ids, as in the release or in the dataset.",
    )
    url = serializers.CharField(read_only=True)


class AccessRequestSerializer(serializers.ModelSerializer):
    class Meta:
        model = AccessRequest
        fields = (
            *("id", "release", "name", "email", "affiliation", "purpose", "terms", "state"),
            *("expires_at", "decided_at", "created_at"),
        )


class AccessApprovalSerializer(StrictSerializer):
    days = serializers.IntegerField(min_value=1, max_value=MOST_DAYS, allow_null=True, default=None)


class AccessGrantSerializer(serializers.Serializer):
    link = serializers.CharField()
    token = serializers.CharField()
    was_mailed = serializers.BooleanField()


class ReleaseDownloadSerializer(serializers.ModelSerializer):
    class Meta:
        model = Download
        fields = ("id", "user", "access", "path", "byte_range", "created_at")
