"""REST for a batch's lead and reviewers. Claiming and submitting are in work.py."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, STAFF, signed_in, visible
from annotation.api.labelling import batch_serializers
from annotation.http.access.batches import (
    batches_for,
    enrolment_or_404,
    links_led_by,
    visible_batch,
)
from annotation.http.study_summary import open_points
from annotation.labelling.answers.label_counts import label_counts_of
from annotation.labelling.batches import credentials, lifecycle
from annotation.labelling.batches.creation import BadSetting, create_batch
from annotation.labelling.batches.progress import flags_of, progress_of, ratings_of, skips_of
from annotation.labelling.batches.worker_progress import describe_workers, enrolments_of, submissions_of
from annotation.models.assignments import Assignment, Flag
from annotation.models.batches import Batch, Enrolment, JoinLink
from annotation.workflows import batch_deletion
from common.api.pagination import Cursor
from common.api.validation import validated
from common.bulk import as_json
from common.forms import absolute_url
from datasets.models import Dataset


def _context(request: Request, batches: Sequence[Batch], progress: dict[int, Any]) -> dict[str, Any]:
    shared = links_led_by(signed_in(request)).filter(batch__in=batches, is_single_use=False, revoked_at=None)
    links = {link.batch_id: link for link in shared.order_by("pk")}
    return {"request": request, "links": links, "progress": progress}


def _batch_response(request: Request, batch: Batch, **options: Any) -> Response:
    context = _context(request, [batch], {batch.pk: progress_of(batch)})
    return Response(batch_serializers.BatchSerializer(batch, context=context).data, **options)


@extend_schema_view(get=extend_schema(parameters=[batch_serializers.BatchFilterSerializer]))
class BatchList(generics.ListAPIView):
    """The batches of the projects where you are a lead or a reviewer."""

    queryset = Batch.objects.none()
    serializer_class = batch_serializers.BatchSummarySerializer

    def list(self, request: Request) -> Response:
        wanted = validated(batch_serializers.BatchFilterSerializer(data=request.query_params))
        page = self.paginate_queryset(batches_for(signed_in(request), STAFF).filter(**wanted)) or []
        context = _context(request, page, {batch.pk: ratings for batch, ratings in ratings_of(page)})
        return self.get_paginated_response(self.get_serializer(page, many=True, context=context).data)

    @extend_schema(
        request=batch_serializers.NewBatchSerializer, responses={201: batch_serializers.BatchSerializer}
    )
    def post(self, request: Request) -> Response:
        """Make a draft batch. It hands out nothing until you open it."""
        user, asked = signed_in(request), validated(batch_serializers.NewBatchSerializer(data=request.data))
        dataset = get_object_or_404(visible(Dataset.objects.all(), user, LEADS), pk=asked.pop("dataset"))
        try:
            batch = create_batch(dataset=dataset, actor=user, **asked)
        except BadSetting as refusal:
            raise ValidationError({refusal.setting: str(refusal)}) from None
        location = reverse("api:batch", args=[batch.pk])
        return _batch_response(request, batch, status=201, headers={"Location": location})


class BatchDetail(APIView):
    @extend_schema(responses=batch_serializers.BatchSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One batch, with its progress."""
        return _batch_response(request, visible_batch(request, pk, STAFF))

    @extend_schema(
        request=batch_serializers.BatchSettingsSerializer, responses=batch_serializers.BatchSerializer
    )
    def patch(self, request: Request, pk: int) -> Response:
        """Change settings. `raters` cannot go down once the batch has been opened."""
        batch = visible_batch(request, pk, LEADS)
        changes = validated(batch_serializers.BatchSettingsSerializer(data=request.data, partial=True))
        lifecycle.update_batch(batch, actor=signed_in(request), **changes)
        return _batch_response(request, batch)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a batch and its exports. 409 once it has a submission or a draft."""
        batch_deletion.delete_batch(visible_batch(request, pk, LEADS), actor=signed_in(request))
        return Response(status=204)


class StateChange(APIView):
    verb: Callable[..., None]

    @extend_schema(request=None, responses=batch_serializers.BatchSerializer)
    def post(self, request: Request, pk: int) -> Response:
        batch = visible_batch(request, pk, LEADS)
        self.verb(batch, actor=signed_in(request))
        return _batch_response(request, batch)


class BatchOpen(StateChange):
    """Start handing out work, or carry on after a pause or a close."""

    @extend_schema(request=None, responses=batch_serializers.OpenedBatchSerializer)
    def post(self, request: Request, pk: int) -> Response:
        batch = visible_batch(request, pk, LEADS)
        lifecycle.open_batch(batch, actor=signed_in(request))
        context = _context(request, [batch], {pk: progress_of(batch)}) | {
            "checklist": open_points(request, pk)
        }
        return Response(batch_serializers.OpenedBatchSerializer(batch, context=context).data)


class BatchPause(StateChange):
    """Hand out nothing new. Work that is held can still be submitted."""

    verb = staticmethod(lifecycle.pause_batch)


class BatchClose(StateChange):
    """End the batch. Work that comes in late is stored as surplus."""

    verb = staticmethod(lifecycle.close_batch)


class BatchLabels(APIView):
    @extend_schema(responses=batch_serializers.BatchLabelsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """How often each choice and score was given, without earlier revisions and surplus."""
        questions = label_counts_of(visible_batch(request, pk, STAFF))
        labels = {
            question.key: {
                row.value if isinstance(row.value, str) else as_json(row.value): row.count
                for row in question.values
            }
            for question in questions
        }
        return Response(
            batch_serializers.BatchLabelsSerializer({"labels": labels, "questions": questions}).data
        )


class BatchWorkers(generics.ListAPIView):
    """Everyone who has joined the batch, with their count and pace."""

    queryset = Enrolment.objects.none()
    serializer_class = batch_serializers.WorkerSerializer

    def list(self, request: Request, pk: int) -> Response:
        batch = visible_batch(request, pk, STAFF)
        workers = describe_workers(batch, self.paginate_queryset(enrolments_of(batch)) or [])
        return self.get_paginated_response(self.get_serializer(workers, many=True).data)


class BatchFlags(generics.ListAPIView):
    """What workers have flagged, oldest first."""

    queryset = Flag.objects.none()
    serializer_class = batch_serializers.BatchFlagSerializer

    def get_queryset(self) -> QuerySet[Flag]:
        return flags_of(visible_batch(self.request, self.kwargs["pk"], STAFF))


class ByTimeFinished(Cursor):
    ordering = ("finished_at", "pk")  # type: ignore[assignment]


class BatchSkips(generics.ListAPIView):
    """What workers have skipped and why, oldest first, with the content warnings that they declined."""

    queryset = Assignment.objects.none()
    serializer_class = batch_serializers.BatchSkipSerializer
    pagination_class = ByTimeFinished

    def get_queryset(self) -> QuerySet[Assignment]:
        return skips_of(visible_batch(self.request, self.kwargs["pk"], STAFF))


class BatchTimings(generics.ListAPIView):
    """The active time that each submission took, in all and turn by turn, oldest first."""

    queryset = Assignment.objects.none()
    serializer_class = batch_serializers.BatchTimingSerializer
    pagination_class = ByTimeFinished

    def get_queryset(self) -> QuerySet[Assignment]:
        return submissions_of(visible_batch(self.request, self.kwargs["pk"], STAFF))


class BatchAnnotators(APIView):
    @extend_schema(
        request=batch_serializers.NewScriptSerializer, responses={201: batch_serializers.ScriptSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        """Add a script that labels. It claims and submits with the `token`."""
        batch = visible_batch(request, pk, LEADS)
        asked = validated(batch_serializers.NewScriptSerializer(data=request.data))
        enrolment, token = credentials.add_script(batch, **asked, actor=signed_in(request))
        script = {
            "id": enrolment.pk,
            **asked,
            "pseudonym": enrolment.annotator.pseudonym,
            "token": token,
        }
        return Response(batch_serializers.ScriptSerializer(script).data, status=201)


class WorkerToken(APIView):
    @extend_schema(
        request=batch_serializers.ScriptDeclarationSerializer,
        responses=batch_serializers.ScriptDeclarationSerializer,
    )
    def put(self, request: Request, pk: int) -> Response:
        """Say whether people give a script's answers. It holds for those already sent too."""
        enrolment = enrolment_or_404(request, pk)
        asked = validated(batch_serializers.ScriptDeclarationSerializer(data=request.data))
        credentials.declare_script(enrolment, **asked, actor=signed_in(request))
        return Response(asked)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Revoke a script's token. Its answers stay."""
        credentials.revoke_script(enrolment_or_404(request, pk), actor=signed_in(request))
        return Response(status=204)


class WorkerPrivateLink(APIView):
    @extend_schema(request=None, responses={201: batch_serializers.PrivateLinkSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Give a crowdworker a new private link. Their old link and browser stop working."""
        key = credentials.reissue_private_key(enrolment_or_404(request, pk), actor=signed_in(request))
        return Response({"url": absolute_url(request._request, reverse("work:resume", args=[key]))}, 201)


class BatchJoinLinks(generics.ListAPIView):
    """A batch's join links, the used and the revoked too. For leads."""

    queryset = JoinLink.objects.none()
    serializer_class = batch_serializers.JoinLinkSerializer

    def get_queryset(self) -> QuerySet[JoinLink]:
        return visible_batch(self.request, self.kwargs["pk"], LEADS).join_links.all()

    @extend_schema(
        request=batch_serializers.NewJoinLinksSerializer,
        responses={201: batch_serializers.MadeJoinLinksSerializer},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Make links that each admit one worker."""
        batch = visible_batch(request, pk, LEADS)
        count = validated(batch_serializers.NewJoinLinksSerializer(data=request.data))["count"]
        links = credentials.make_single_use_links(batch, count, actor=signed_in(request))
        return Response({"results": self.get_serializer(links, many=True).data}, status=201)


class ReplaceJoinLink(APIView):
    @extend_schema(request=None, responses={201: batch_serializers.JoinLinkSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Revoke the shared link, if there is one, and make another."""
        link = credentials.replace_shared_link(visible_batch(request, pk, LEADS), actor=signed_in(request))
        return Response(
            batch_serializers.JoinLinkSerializer(link, context={"request": request}).data, status=201
        )


class JoinLinkDetail(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Revoke a link. Workers who have joined by it can carry on."""
        user = signed_in(request)
        credentials.revoke_link(get_object_or_404(links_led_by(user), pk=pk), actor=user)
        return Response(status=204)


urlpatterns = [
    path("batches/", BatchList.as_view(), name="batches"),
    path("batches/<id:pk>/", BatchDetail.as_view(), name="batch"),
    path("batches/<id:pk>/open/", BatchOpen.as_view(), name="batch_open"),
    path("batches/<id:pk>/pause/", BatchPause.as_view(), name="batch_pause"),
    path("batches/<id:pk>/close/", BatchClose.as_view(), name="batch_close"),
    path("batches/<id:pk>/labels/", BatchLabels.as_view(), name="batch_labels"),
    path("batches/<id:pk>/workers/", BatchWorkers.as_view(), name="batch_workers"),
    path("batches/<id:pk>/flags/", BatchFlags.as_view(), name="batch_flags"),
    path("batches/<id:pk>/skips/", BatchSkips.as_view(), name="batch_skips"),
    path("batches/<id:pk>/timings/", BatchTimings.as_view(), name="batch_timings"),
    path("batches/<id:pk>/annotators/", BatchAnnotators.as_view(), name="batch_annotators"),
    path("batches/<id:pk>/join-links/", BatchJoinLinks.as_view(), name="batch_join_links"),
    path("batches/<id:pk>/join-links/replace/", ReplaceJoinLink.as_view(), name="batch_replace_join_link"),
    path("join-links/<id:pk>/", JoinLinkDetail.as_view(), name="join_link"),
    path("workers/<id:pk>/token/", WorkerToken.as_view(), name="worker_token"),
    path("workers/<id:pk>/private-link/", WorkerPrivateLink.as_view(), name="worker_private_link"),
]
