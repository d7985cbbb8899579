from typing import Any

from django.http import HttpResponse
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from accounts.access import STAFF, signed_in
from annotation.api.reports.serializers import ReportQuerySerializer
from annotation.http.access.batches import visible_batch
from annotation.http.downloads.reports import MEDIA_TYPES, download_report
from annotation.labelling.statistics.downloads import as_first_asked
from annotation.models.batches import Batch
from annotation.reports.spec import Spec
from common.api.schema import SendsFile
from common.api.validation import validated
from datasets.access import dataset_or_404
from datasets.models import Dataset


class ReportFileQuerySerializer(ReportQuerySerializer):
    kind = serializers.ChoiceField(
        list(MEDIA_TYPES),
        default="html",
        help_text="`html` is the whole report, and `txt` its methods paragraph. The others are of one table.",
    )
    table = serializers.CharField(default="", help_text="A table's `key`.")

    def validate(self, asked: dict[str, Any]) -> dict[str, Any]:
        if asked["kind"] not in ("html", "txt") and not asked["table"]:
            raise serializers.ValidationError({"table": _("Give the key of one of the report's tables.")})
        return asked


class DatasetReportFile(SendsFile):
    def subject(self, request: Request, pk: int) -> Batch | Dataset:
        return dataset_or_404(request, pk)

    @extend_schema(
        parameters=[ReportFileQuerySerializer],
        responses={(200, media.split(";")[0]): OpenApiTypes.BINARY for media in MEDIA_TYPES.values()},
    )
    def get(self, request: Request, pk: int) -> HttpResponse:
        """The report, a chart or a table, as a file. 409 while a job brings its figures up to date."""
        subject = self.subject(request, pk)
        asked = validated(ReportFileQuerySerializer(data=request.query_params))
        spec = Spec(
            subject, asked.get("source", ""), asked.get("split", ""), tuple(asked.get("datasets", ()))
        )
        with as_first_asked(signed_in(request), request.get_full_path(), subject.project):
            return download_report(spec.settled(), asked["kind"], asked["table"])


class BatchReportFile(DatasetReportFile):
    def subject(self, request: Request, pk: int) -> Batch | Dataset:
        return visible_batch(request, pk, STAFF)


urlpatterns = [
    path("datasets/<id:pk>/report/file/", DatasetReportFile.as_view(), name="dataset_report_file"),
    path("batches/<id:pk>/report/file/", BatchReportFile.as_view(), name="batch_report_file"),
]
