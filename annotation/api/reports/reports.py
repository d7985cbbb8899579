from typing import Any

from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from accounts.access import STAFF, signed_in
from annotation.api.reports import files
from annotation.api.reports.serializers import (
    PendingReportSerializer,
    ReportQuerySerializer,
    ReportSerializer,
    ReportTurnsQuerySerializer,
    ReportTurnsSerializer,
)
from annotation.http.access.batches import visible_batch
from annotation.http.downloads.reports import fresh_report
from annotation.labelling.statistics.downloads import NotReady, as_first_asked
from annotation.models.batches import Batch
from annotation.reports.drill_down import as_places, numbers_behind
from annotation.reports.services import Spec
from common.api.validation import validated
from common.refusal import Refusal
from datasets.access import dataset_or_404
from datasets.models import Conversation, Dataset

TURNS_A_PAGE = 1000


class AboutDataset(APIView):
    def subject(self, request: Request, pk: int) -> Batch | Dataset:
        return dataset_or_404(request, pk)

    def read(self, request: Request, pk: int, serializer: type[ReportQuerySerializer]) -> tuple[Spec, Any]:
        subject = self.subject(request, pk)
        asked = validated(serializer(data=request.query_params))
        spec = Spec(
            subject, asked.get("source", ""), asked.get("split", ""), tuple(asked.get("datasets", ()))
        )
        try:
            return spec.settled(), asked
        except Refusal as refusal:
            raise ValidationError({"datasets" if spec.datasets else "split": str(refusal)}) from None


class AboutBatch(AboutDataset):
    def subject(self, request: Request, pk: int) -> Batch | Dataset:
        return visible_batch(request, pk, STAFF)


class DatasetReport(AboutDataset):
    @extend_schema(
        parameters=[ReportQuerySerializer], responses={200: ReportSerializer, 202: PendingReportSerializer}
    )
    def get(self, request: Request, pk: int) -> Response:
        """The report's figures. A small report is computed on the spot.

        A large one answers 202 while a job brings it up to date. Ask again when that is done.
        """
        spec = self.read(request, pk, ReportQuerySerializer)[0]
        try:
            with as_first_asked(signed_in(request), request.get_full_path(), spec.subject.project):
                report, computed_at = fresh_report(spec)
        except NotReady as waiting:
            state = {"job": waiting.job and waiting.job.pk, "error": waiting.error}
            return Response(state, 202, headers={"Retry-After": "5"})
        age = {"computed_at": computed_at, "is_stale": False, "job": None, "error": ""}
        return Response(report.model_dump(mode="json") | age)


class BatchReport(AboutBatch, DatasetReport):
    pass


class DatasetReportTurns(AboutDataset):
    @extend_schema(parameters=[ReportTurnsQuerySerializer], responses=ReportTurnsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The turns behind a cell of the report, without their text."""
        spec, asked = self.read(request, pk, ReportTurnsQuerySerializer)
        places = numbers_behind(spec, asked["where"])
        end = asked["page"] * TURNS_A_PAGE
        page = list(as_places(places[end - TURNS_A_PAGE : end]))
        if not page and asked["page"] > 1:
            raise NotFound(_("There is no such page."))
        named = Conversation.objects.filter(pk__in={place.conversation for place in page})
        names = dict(named.values_list("pk", "name"))
        results = [{"conversation": each, "name": names.get(each, ""), "turn": turn} for each, turn in page]
        later = replace_query_param(request.build_absolute_uri(), "page", asked["page"] + 1)
        return Response(
            {"count": len(places), "next": later if end < len(places) else None, "results": results}
        )


class BatchReportTurns(AboutBatch, DatasetReportTurns):
    pass


urlpatterns = [
    *files.urlpatterns,
    path("datasets/<id:pk>/report/", DatasetReport.as_view(), name="dataset_report"),
    path("datasets/<id:pk>/report/turns/", DatasetReportTurns.as_view(), name="dataset_report_turns"),
    path("batches/<id:pk>/report/", BatchReport.as_view(), name="batch_report"),
    path("batches/<id:pk>/report/turns/", BatchReportTurns.as_view(), name="batch_report_turns"),
]
