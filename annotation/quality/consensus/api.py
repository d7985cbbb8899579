import orjson
from django.db.models import F, QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, STAFF, signed_in
from accounts.api.strict import validated
from annotation.answers.models import Resolution
from annotation.batches.access import batches_for
from annotation.batches.models import Batch
from annotation.quality.consensus.resolving import refresh_consensus, set_method
from annotation.quality.consensus.selectors import standing, with_tally
from annotation.quality.consensus.serializers import (
    ConsensusMethodSerializer,
    ConsensusSerializer,
    ResolutionFilterSerializer,
    ResolutionSerializer,
)
from datasets.models import Conversation


class BatchConsensus(APIView):
    @extend_schema(responses=ConsensusSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """What each question's votes come to. A large batch gives its last figures and a `job`."""
        return self._summary(get_object_or_404(batches_for(signed_in(request), STAFF), pk=pk))

    @extend_schema(request=ConsensusMethodSerializer, responses=ConsensusSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change the method. For leads."""
        batch = get_object_or_404(batches_for(signed_in(request), LEADS), pk=pk)
        asked = validated(ConsensusMethodSerializer(data=request.data))
        set_method(batch, asked["method"], actor=signed_in(request))
        return self._summary(batch, insist=True)

    def _summary(self, batch: Batch, *, insist: bool = False) -> Response:
        consensus, job = refresh_consensus(batch, actor=signed_in(self.request), insist=insist)
        figures = {
            "method": consensus.method,
            "computed_at": consensus.computed_at,
            "is_fresh": job is None,
            "job": job and job.pk,
            "questions": orjson.loads(consensus.summary),
        }
        return Response(ConsensusSerializer(figures).data)


@extend_schema_view(get=extend_schema(parameters=[ResolutionFilterSerializer]))
class BatchResolutions(generics.ListAPIView):
    """The resolutions that stand. For a large batch, first wait until its consensus `is_fresh`."""

    queryset = Resolution.objects.none()
    serializer_class = ResolutionSerializer

    def get_queryset(self) -> QuerySet[Resolution]:
        user = signed_in(self.request)
        batch = get_object_or_404(batches_for(user, STAFF), pk=self.kwargs["pk"])
        filters = validated(ResolutionFilterSerializer(data=self.request.query_params))
        # Rows that were replaced between two pages would come twice.
        if "cursor" not in self.request.query_params:
            refresh_consensus(batch, actor=user)
        released = Conversation.objects.released().filter(dataset=batch.dataset_id).values("pk")
        rows = Resolution.objects.filter(batch=batch, conversation__in=released, **filters)
        return with_tally(standing(rows)).annotate(name=F("conversation__name"))


urlpatterns = [
    path("batches/<id:pk>/consensus/", BatchConsensus.as_view(), name="batch_consensus"),
    path("batches/<id:pk>/resolutions/", BatchResolutions.as_view(), name="batch_resolutions"),
]
