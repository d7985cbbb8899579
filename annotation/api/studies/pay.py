"""The ledger and payments over REST, for leads. Amounts are decimal strings."""

from typing import Any

from django.http import HttpResponse
from django.urls import path, reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import signed_in
from annotation.http.access.studies import (
    led_study,
    participation_or_404,
    payment_or_404,
)
from annotation.http.downloads import pay
from annotation.models.pay import Adjustment, Payment, PaymentLine, PaymentMethod, Transfer, TransferState
from annotation.models.studies import Participation
from annotation.studies.pay import payments
from annotation.studies.pay.adjustments import adjust_pay, record_found_bonuses
from annotation.studies.pay.earnings import Basis
from annotation.studies.pay.ledger import lines_by_participation, pay_summary
from annotation.studies.pay.lines import NextStep
from common.api.validation import StrictSerializer, validated
from common.bounds import bounds


def money(help_text: str | None = None, **options: Any) -> serializers.DecimalField:
    return serializers.DecimalField(max_digits=None, decimal_places=2, help_text=help_text, **options)


class PaySummarySerializer(serializers.Serializer):
    currency = serializers.CharField()
    other_currencies = serializers.ListField(child=serializers.CharField())
    workers = serializers.IntegerField(help_text="Those who earned or submitted something.")
    submissions = serializers.IntegerField()
    finished = serializers.IntegerField()
    active_seconds = serializers.FloatField()
    total = money("What is earned, without fees: `paid` + `owed` - `overpaid`.")
    paid = money()
    owed = money()
    overpaid = money("Paid beyond what was earned. It is never set against another line's `owed`.")
    under_way = money("In payments that are not settled.")
    owed_on_approval = money("The part of `owed` that the platform pays.")
    top_up = money()
    top_up_to_minimum = money()
    median_seconds = serializers.FloatField(allow_null=True)
    median_elapsed_seconds = serializers.FloatField(allow_null=True)
    reward_hourly = money("From the reward alone.", allow_null=True)
    median_hourly = money("Once all that is owed is paid.", allow_null=True)
    paid_hourly = money("From what has been paid.", allow_null=True)
    minimum_hourly = money()
    target_hourly = money()


class LedgerLineSerializer(serializers.Serializer):
    participation = serializers.IntegerField(source="participation.pk")
    worker = serializers.CharField(source="participation.enrolment.annotator.pseudonym")
    outcome = serializers.CharField(source="participation.outcome")
    is_working = serializers.BooleanField()
    items = serializers.IntegerField(source="participation.items_done")
    turns = serializers.IntegerField(source="participation.turns_done")
    active_seconds = serializers.FloatField(source="participation.active_seconds")
    training_seconds = serializers.FloatField(source="participation.training_seconds")
    currency = serializers.CharField()
    basis = serializers.CharField(help_text=f"One of {', '.join(Basis.values)}.")
    earned = money()
    on_approval = money("The part of `earned` that the platform pays.")
    beyond = money("The rest of `earned`.")
    top_up = money()
    adjusted = money()
    paid = money()
    under_way = money()
    owed = money()
    overpaid = money("Paid beyond `earned`.")
    next_step = serializers.CharField(help_text=f"One of {', '.join(NextStep.values)}.")


class NewAdjustmentSerializer(StrictSerializer):
    amount = money(**bounds(Adjustment, "amount"))
    reason = serializers.CharField(**bounds(Adjustment, "reason"))
    key = serializers.CharField(
        help_text="Any text of yours. Sent again, it adds nothing.", **bounds(Adjustment, "key")
    )
    is_payment = serializers.BooleanField(
        required=False, help_text="The amount was paid outside the ledger. Otherwise it changes `earned`."
    )


class AdjustmentSerializer(serializers.ModelSerializer):
    class Meta:
        model = Adjustment
        fields = ["id", "participation", "amount", "is_payment", "reason", "key", "created_at"]


class NewPaymentSerializer(StrictSerializer):
    way = serializers.ChoiceField(PaymentMethod.choices)
    currency = serializers.CharField(max_length=3, required=False, help_text="Or the study's.")


class FoundBonusesSerializer(StrictSerializer):
    is_extra = serializers.BooleanField(help_text="They were on top of this pay, and not a part of it.")


class PaymentLineSerializer(serializers.ModelSerializer):
    class Meta:
        model = PaymentLine
        fields = ["participation", "reward", "bonus", "unrecorded", "has_arrived"]


class TransferSerializer(serializers.ModelSerializer):
    state = serializers.CharField(help_text=f"One of {', '.join(TransferState.values)}.")
    lines = PaymentLineSerializer(many=True)

    class Meta:
        model = Transfer
        fields = ["state", "amount", "fees", "sent_at", "lines"]


class PaymentSerializer(serializers.ModelSerializer):
    batch = serializers.IntegerField(source="study_id")
    transfers = TransferSerializer(many=True)

    class Meta:
        model = Payment
        fields = ["id", "batch", "way", "currency", "job", "created_at", "confirmed_at", "transfers"]


changes_a_payment = extend_schema(request=None, responses=PaymentSerializer)


class Summary(APIView):
    @extend_schema(responses=PaySummarySerializer, parameters=[OpenApiParameter("currency")])
    def get(self, request: Request, pk: int) -> Response:
        """Totals, the median hourly rate and the top-up."""
        summary = pay_summary(led_study(request, pk), request.query_params.get("currency", ""))
        return Response(PaySummarySerializer(summary).data)


class Ledger(generics.ListAPIView):
    """One line for each participation."""

    queryset = Participation.objects.none()
    serializer_class = LedgerLineSerializer

    def list(self, request: Request, pk: int) -> Response:
        study = led_study(request, pk)
        page = self.paginate_queryset(study.participations.all()) or []
        lines = lines_by_participation(study)
        shown = LedgerLineSerializer([lines[one.pk] for one in page], many=True)
        return self.get_paginated_response(shown.data)


class Adjustments(generics.ListAPIView):
    """The adjustments to one line."""

    queryset = Adjustment.objects.none()
    serializer_class = AdjustmentSerializer

    def list(self, request: Request, pk: int) -> Response:
        participation = participation_or_404(request, pk)
        page = self.paginate_queryset(participation.adjustments.all())
        return self.get_paginated_response(AdjustmentSerializer(page, many=True).data)

    @extend_schema(request=NewAdjustmentSerializer, responses={201: AdjustmentSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Change what a line has earned, or record a payment made outside the ledger."""
        participation = participation_or_404(request, pk)
        asked = validated(NewAdjustmentSerializer(data=request.data))
        adjustment = adjust_pay(participation, actor=signed_in(request), **asked)
        return Response(AdjustmentSerializer(adjustment).data, status=201)


class Payments(generics.ListAPIView):
    """A study's confirmed payments."""

    queryset = Payment.objects.none()
    serializer_class = PaymentSerializer

    def list(self, request: Request, pk: int) -> Response:
        confirmed = led_study(request, pk).payments.exclude(confirmed_at=None)
        page = self.paginate_queryset(confirmed.prefetch_related("transfers__lines"))
        return self.get_paginated_response(PaymentSerializer(page, many=True).data)

    @extend_schema(request=NewPaymentSerializer, responses={201: PaymentSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Preview a payment. This pays nothing. If it has a job, wait for that: it asks Prolific."""
        study = led_study(request, pk)
        asked = validated(NewPaymentSerializer(data=request.data))
        payment = payments.preview_payment(study, actor=signed_in(request), **asked)
        headers = {"Location": reverse("api:payment", args=[payment.pk])}
        return Response(PaymentSerializer(payment).data, status=201, headers=headers)


class PaymentDetail(APIView):
    @extend_schema(responses=PaymentSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One payment or preview."""
        return Response(PaymentSerializer(payment_or_404(request, pk)).data)


class PaymentFile(APIView):
    @extend_schema(
        responses={(200, "text/csv"): str},
        parameters=[OpenApiParameter("list", description="`general`, `approve` or `bonus`.")],
    )
    def get(self, request: Request, pk: int) -> HttpResponse:
        """A payment's lines as CSV."""
        return pay.payment_file(payment_or_404(request, pk), request.query_params.get("list", "general"))


class ConfirmPayment(APIView):
    @changes_a_payment
    def post(self, request: Request, pk: int) -> Response:
        """Pay exactly this preview. Safe to repeat. 409 if one of its lines has changed."""
        payment = payment_or_404(request, pk)
        payments.confirm_payment(payment, actor=signed_in(request))
        return Response(PaymentSerializer(payment).data)


class RecordPayment(APIView):
    @changes_a_payment
    def post(self, request: Request, pk: int) -> Response:
        """Record a list, or bonuses of unknown fate, as paid."""
        payment = payment_or_404(request, pk)
        payments.record_as_paid(payment, actor=signed_in(request))
        return Response(PaymentSerializer(payment).data)


class RecordFoundBonuses(APIView):
    @extend_schema(request=FoundBonusesSerializer, responses=PaymentSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Enter a preview's `unrecorded` bonuses in the ledger. Safe to repeat."""
        payment = payment_or_404(request, pk)
        asked = validated(FoundBonusesSerializer(data=request.data))
        record_found_bonuses(payment, actor=signed_in(request), **asked)
        return Response(PaymentSerializer(payment).data)


class CancelPayment(APIView):
    @changes_a_payment
    def post(self, request: Request, pk: int) -> Response:
        """Free the lines that have not been sent or recorded as paid."""
        payment = payment_or_404(request, pk)
        payments.cancel_payment(payment, actor=signed_in(request))
        return Response(PaymentSerializer(payment).data)


class CheckPayment(APIView):
    @changes_a_payment
    def post(self, request: Request, pk: int) -> Response:
        """Start a job that looks on Prolific for bonuses of unknown fate."""
        payment = payment_or_404(request, pk)
        payments.reconcile_payment(payment, actor=signed_in(request))
        return Response(PaymentSerializer(payment).data)


class ReleasePayment(APIView):
    @changes_a_payment
    def post(self, request: Request, pk: int) -> Response:
        """Check again, and count as owed the bonuses that are missing an hour after they were sent."""
        payment = payment_or_404(request, pk)
        payments.reconcile_payment(payment, actor=signed_in(request), release=True)
        return Response(PaymentSerializer(payment).data)


urlpatterns = [
    path("batches/<id:pk>/study/pay/", Summary.as_view(), name="pay_summary"),
    path("batches/<id:pk>/study/ledger/", Ledger.as_view(), name="ledger"),
    path("batches/<id:pk>/study/payments/", Payments.as_view(), name="payments"),
    path("participations/<id:pk>/adjustments/", Adjustments.as_view(), name="adjustments"),
    path("payments/<id:pk>/", PaymentDetail.as_view(), name="payment"),
    path("payments/<id:pk>/csv/", PaymentFile.as_view(), name="payment_file"),
    path("payments/<id:pk>/confirm/", ConfirmPayment.as_view(), name="confirm_payment"),
    path("payments/<id:pk>/record/", RecordPayment.as_view(), name="record_payment"),
    path("payments/<id:pk>/found/", RecordFoundBonuses.as_view(), name="record_found_bonuses"),
    path("payments/<id:pk>/cancel/", CancelPayment.as_view(), name="cancel_payment"),
    path("payments/<id:pk>/check/", CheckPayment.as_view(), name="check_payment"),
    path("payments/<id:pk>/release/", ReleasePayment.as_view(), name="release_payment"),
]
