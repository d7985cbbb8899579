from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import STAFF, signed_in
from annotation.batches.access import batches_for
from annotation.batches.models import Batch
from annotation.quality.agreement.downloads import download_figures
from annotation.quality.agreement.freshness import current_figures
from annotation.quality.agreement.report import build_report
from annotation.quality.agreement.serializers import BatchAgreementSerializer


def _batch(request: Request, pk: int) -> Batch:
    return get_object_or_404(batches_for(signed_in(request), STAFF), pk=pk)


class BatchAgreement(APIView):
    @extend_schema(responses=BatchAgreementSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Agreement for each question, from this batch's submissions only.

        A batch of up to 60,000 answers is computed on the spot. A larger one gives its stored figures,
        and starts a job if they are stale.
        """
        batch = _batch(request, pk)
        return Response(build_report(batch, current_figures(batch)))


class AgreementCsv(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # No renderer offers text/csv, and a client may well ask for it.
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, pk: int) -> HttpResponse:
        """A row for each question, as a file. 409 until a large batch's first job is done."""
        return download_figures(_batch(request, pk), "csv")


class AgreementJson(APIView):
    @extend_schema(responses=BatchAgreementSerializer)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """All the figures, as a file. 409 until a large batch's first job is done."""
        return download_figures(_batch(request, pk), "json")


urlpatterns = [
    path("batches/<id:pk>/agreement/", BatchAgreement.as_view(), name="agreement"),
    path("batches/<id:pk>/agreement/csv/", AgreementCsv.as_view(), name="agreement_csv"),
    path("batches/<id:pk>/agreement/json/", AgreementJson.as_view(), name="agreement_json"),
]
