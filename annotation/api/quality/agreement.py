"""Agreement over REST. docs/reference/agreement.md explains the figures."""

from typing import Any

from django.http import HttpResponse
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from accounts.access import STAFF, signed_in
from annotation.http.access.batches import question_or_404, visible_batch
from annotation.http.downloads.agreement import download_figures
from annotation.labelling.statistics.downloads import as_first_asked
from annotation.quality.agreement import confusion_matrix
from annotation.quality.agreement.freshness import current_figures
from annotation.quality.agreement.references import find_references
from annotation.quality.agreement.report import build_report
from common.api.schema import SendsFile
from common.api.validation import validated


def _figure(help_text: str = "") -> s.FloatField:
    return s.FloatField(allow_null=True, help_text=help_text)


def _interval() -> s.ListField:
    return s.ListField(child=s.FloatField(), allow_null=True, help_text="The 95% interval: [low, high].")


def _rows(help_text: str, **options: Any) -> s.ListField:
    return s.ListField(child=s.DictField(), help_text=help_text, **options)


class QuestionAgreementSerializer(s.Serializer):
    title = s.CharField()
    type = s.CharField()
    about = s.CharField()
    level = s.CharField(allow_null=True, help_text="Null where answers cannot be compared.")
    alpha = _figure("Krippendorff's alpha. Null where it is not defined; `reasons` says why.")
    ci = _interval()
    units = s.IntegerField(help_text="Turns, or whole conversations, with two answers or more.")
    lone_units = s.IntegerField(help_text="Those with one answer, which cannot be compared.")
    is_rare = s.BooleanField(help_text="Nearly every answer is the same, so alpha says little.")
    condition = s.CharField(allow_null=True, help_text="When the question is asked, in words.")
    all_units = s.DictField(
        allow_null=True,
        help_text="A conditional question with “not asked” as an answer: `alpha`, `ci`, `units`, `raw`, "
        "`level`, `is_rare`, `reading` and `not_asked_as`.",
    )
    conversations = s.IntegerField()
    answers = s.IntegerField()
    raters = s.IntegerField()
    band = s.CharField(help_text="reliable, tentative, low, chance, opposed or undefined.")
    reading = s.CharField()
    raw = _figure("The share of pairs of answers that match.")
    fleiss_kappa = _figure()
    gwet_ac1 = _figure()
    overlap = _figure("For spans: the chance that a character marked by one worker is marked by another.")
    reasons = s.DictField(child=s.CharField(), help_text="For each figure that is null, why.")
    labels = _rows("`label`, `answers`, `specific`, `alpha` and `reason`.", allow_null=True)
    confusion = s.DictField(allow_null=True, help_text="`labels`, and matrices `units` and `coincidences`.")
    pairs = _rows("`first`, `second`, `units`, `raw`, `kappa`, `linear_kappa` and `quadratic_kappa`.")
    drift = _rows("`start`, `end`, `conversations`, `units`, `alpha`, `ci` and `raw`, oldest first.")
    references = _rows("Against imported labels: `id`, `name`, `kappa`, `ci`, `raw`, `workers`, `confusion`.")


class BatchAgreementSerializer(s.Serializer):
    batch = s.IntegerField()
    computed_at = s.DateTimeField(allow_null=True, help_text="Null until a large batch's first job is done.")
    is_stale = s.BooleanField(help_text="The answers have changed since. Never true of a small batch.")
    job = s.IntegerField(allow_null=True, help_text="The job that is computing new figures.")
    error = s.CharField(help_text="Why the last job failed, if it did.")
    raters = s.IntegerField()
    max_raters = s.IntegerField(allow_null=True, help_text="Set where raters are added on disagreement.")
    first_ratings = s.IntegerField(
        allow_null=True, help_text="With `max_raters`, the figures use only so many of each item's ratings."
    )
    excluded_workers = s.IntegerField()
    references = _rows("The `id` and `name` of each set of imported labels.")
    questions = s.DictField(child=QuestionAgreementSerializer(), help_text="By key.")


class CellQuerySerializer(s.Serializer):
    row = s.CharField(help_text='A label of the matrix, as JSON: `"safe"`, `3` or `["art","work"]`.')
    column = s.CharField(help_text="Another, or the same.")
    reference = s.CharField(default="", help_text="A reference's `id`. The row is then its label.")
    page = s.IntegerField(default=1, min_value=1)


class CellTurnSerializer(s.Serializer):
    conversation = s.IntegerField()
    turn = s.IntegerField(allow_null=True, help_text="From 0. Null for the whole conversation.")
    answers = s.ListField(child=s.JSONField(), help_text="One for each worker who answered there.")


class CellSerializer(s.Serializer):
    count = s.IntegerField()
    next = s.URLField(allow_null=True)
    results = CellTurnSerializer(many=True)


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
        with as_first_asked(signed_in(request), request.get_full_path(), batch.project):
            return download_figures(batch, "csv")


class AgreementJson(APIView):
    @extend_schema(responses=BatchAgreementSerializer)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """All the figures, as a file. 409 while a large batch's figures are out of date."""
        batch = visible_batch(request, pk, STAFF)
        with as_first_asked(signed_in(request), request.get_full_path(), batch.project):
            return download_figures(batch, "json")


class CellTurns(APIView):
    @extend_schema(parameters=[CellQuerySerializer], responses=CellSerializer)
    def get(self, request: Request, pk: int, key: str) -> Response:
        """The turns behind one cell of a question's confusion matrix, without their text."""
        batch = visible_batch(request, pk, STAFF)
        question = question_or_404(batch, key)
        asked = validated(CellQuerySerializer(data=request.query_params))
        labels = {side: confusion_matrix.read_label(question, asked[side]) for side in ("row", "column")}
        unknown = _("This is not one of the question's labels, written as JSON. A key needs its quotes.")
        faults = {side: unknown for side, label in labels.items() if label is None}
        if asked["reference"] and asked["reference"] not in find_references(batch):
            faults["reference"] = _("This batch has no such reference.")
        if faults:
            raise ValidationError(faults)
        cases = list(
            confusion_matrix.cases_in_cell(
                batch, question, labels["row"], labels["column"], asked["reference"]
            )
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
