from django.http import HttpResponse
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from accounts.access import STAFF
from accounts.api.files import SendsFile
from accounts.api.strict import validated
from annotation.batches.access import visible_batch
from annotation.batches.awaiting import as_first_asked
from annotation.quality.agreement import cells
from annotation.quality.agreement.downloads import download_figures
from annotation.quality.agreement.freshness import current_figures
from annotation.quality.agreement.references import find_references
from annotation.quality.agreement.report import build_report
from annotation.quality.agreement.serializers import (
    BatchAgreementSerializer,
    CellQuerySerializer,
    CellSerializer,
)

TURNS_A_PAGE = 1000


class BatchAgreement(APIView):
    @extend_schema(responses=BatchAgreementSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Agreement for each question, from this batch's submissions only.

        A batch of up to 20,000 answers is computed at once. A larger one gives its stored figures,
        and starts a job if they are stale.
        """
        batch = visible_batch(request, pk, STAFF)
        return Response(build_report(batch, current_figures(batch)))


class AgreementCsv(SendsFile):
    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, pk: int) -> HttpResponse:
        """A row for each question, as a file. 409 while a large batch's figures are out of date."""
        batch = visible_batch(request, pk, STAFF)
        with as_first_asked(request, batch.project):
            return download_figures(batch, "csv")


class AgreementJson(APIView):
    @extend_schema(responses=BatchAgreementSerializer)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """All the figures, as a file. 409 while a large batch's figures are out of date."""
        batch = visible_batch(request, pk, STAFF)
        with as_first_asked(request, batch.project):
            return download_figures(batch, "json")


class CellTurns(APIView):
    @extend_schema(parameters=[CellQuerySerializer], responses=CellSerializer)
    def get(self, request: Request, pk: int, key: str) -> Response:
        """The turns behind one cell of a question's confusion matrix, without their text."""
        batch = visible_batch(request, pk, STAFF)
        question = cells.question_or_404(batch, key)
        asked = validated(CellQuerySerializer(data=request.query_params))
        labels = {side: cells.read_label(question, asked[side]) for side in ("row", "column")}
        unknown = _("This is not one of the question's labels, written as JSON. A key needs its quotes.")
        faults = {side: unknown for side, label in labels.items() if label is None}
        if asked["reference"] and asked["reference"] not in find_references(batch):
            faults["reference"] = _("This batch has no such reference.")
        if faults:
            raise ValidationError(faults)
        cases = list(
            cells.cases_in_cell(batch, question, labels["row"], labels["column"], asked["reference"])
        )
        end = asked["page"] * TURNS_A_PAGE
        results = [
            {"conversation": conversation, "turn": turn, "answers": answers}
            for (conversation, turn), answers in cases[end - TURNS_A_PAGE : end]
        ]
        later = replace_query_param(request.build_absolute_uri(), "page", asked["page"] + 1)
        return Response(
            {"count": len(cases), "next": later if end < len(cases) else None, "results": results}
        )


urlpatterns = [
    path(
        "batches/<id:pk>/agreement/questions/<slug:key>/turns/", CellTurns.as_view(), name="agreement_turns"
    ),
    path("batches/<id:pk>/agreement/", BatchAgreement.as_view(), name="agreement"),
    path("batches/<id:pk>/agreement/csv/", AgreementCsv.as_view(), name="agreement_csv"),
    path("batches/<id:pk>/agreement/json/", AgreementJson.as_view(), name="agreement_json"),
]
