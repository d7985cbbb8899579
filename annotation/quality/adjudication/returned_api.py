"""Returned work over REST, for whoever labelled it."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import LABELLERS, visible
from accounts.models import User
from accounts.refusal import Refusal
from annotation.batches.models import Batch
from annotation.quality.adjudication.returned import comments_for, comments_on
from annotation.workbench.access import assignments_of, enrolments_of
from annotation.workbench.api import ClaimSerializer, WorkView, item_response
from annotation.workbench.erased import unless_erased


class ReturnedCommentSerializer(serializers.Serializer):
    assignment = serializers.UUIDField()
    turn = serializers.IntegerField(allow_null=True, help_text="From 0. Null for the whole conversation.")
    question = serializers.CharField()
    comment = serializers.CharField(source="text")


class ReturnedWorkSerializer(serializers.Serializer):
    results = ReturnedCommentSerializer(many=True)


class ReturnedToMe(WorkView):
    @extend_schema(responses=ReturnedWorkSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Reviewers' comments on your own work. Submitting the assignment again closes them."""
        own = enrolments_of(request).filter(batch=pk)
        if isinstance(request.user, User):
            get_object_or_404(visible(Batch.objects.all(), request.user, LABELLERS), pk=pk)
        else:
            get_object_or_404(own)
        comments = [comment for enrolment in own for comment in comments_for(enrolment)]
        return Response(ReturnedWorkSerializer({"results": comments}).data)


class Reopen(WorkView):
    @extend_schema(request=None, responses=ClaimSerializer)
    def post(self, request: Request, pk: UUID) -> Response:
        """A returned item, as a claim gives it and with today's masks. 409 if it is not returned."""
        assignment = unless_erased(get_object_or_404(assignments_of(request), pk=pk))
        if not comments_on(assignment):
            raise Refusal(_("No reviewer is waiting for you to look at this again."))
        return item_response(assignment)
