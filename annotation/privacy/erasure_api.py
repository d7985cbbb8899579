"""Purging and erasing over REST. No call gives out an original."""

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, membership_or_404, signed_in
from accounts.api.strict import StrictSerializer, validated
from annotation.batches.access import enrolments_led_by
from annotation.erasure.conversations import erase_conversation
from annotation.erasure.workers import erase_worker
from annotation.privacy.contributors import erase_contributor
from annotation.privacy.erasure_forms import ProjectNameForm
from annotation.privacy.guardians import erasable_conversations, guarded_datasets
from annotation.privacy.originals import MOST_DAYS, keep_originals_for, originals_of, purge_originals
from annotation.privacy.project_deletion import delete_project


class ConfirmationSerializer(StrictSerializer):
    confirm = serializers.BooleanField(help_text="Must be true. This cannot be undone.")

    def validate_confirm(self, confirm: bool) -> bool:
        if not confirm:
            raise serializers.ValidationError("Send true to go on. This cannot be undone.")
        return confirm


class ContributorErasureSerializer(ConfirmationSerializer):
    contributor = serializers.CharField(max_length=1000, help_text="The id in your file, or in an export.")


class ProjectDeletionSerializer(StrictSerializer):
    name = serializers.CharField(help_text="The project's name, to confirm.")


class AffectedSerializer(serializers.Serializer):
    conversations = serializers.IntegerField(help_text="How many were affected.")


class KeptOriginalsSerializer(StrictSerializer):
    keep_originals_days = serializers.IntegerField(
        allow_null=True, min_value=0, max_value=MOST_DAYS, help_text="From each import. Null keeps them."
    )
    count = serializers.IntegerField(read_only=True, help_text="The originals that are stored.")


class KeptOriginals(APIView):
    @extend_schema(responses=KeptOriginalsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """How many unmasked originals the dataset has, and for how long it keeps them."""
        dataset = get_object_or_404(guarded_datasets(signed_in(request)), pk=pk)
        count = originals_of(dataset).count()
        return Response({"keep_originals_days": dataset.keep_originals_days, "count": count})

    @extend_schema(request=KeptOriginalsSerializer, responses=KeptOriginalsSerializer)
    def put(self, request: Request, pk: int) -> Response:
        """Set the time. Originals that are past it are purged within a minute."""
        user = signed_in(request)
        dataset = get_object_or_404(guarded_datasets(user), pk=pk)
        keep_originals_for(
            dataset, validated(KeptOriginalsSerializer(data=request.data))["keep_originals_days"], actor=user
        )
        return self.get(request, pk)


class PurgeOriginals(APIView):
    @extend_schema(request=ConfirmationSerializer, responses=AffectedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Delete the dataset's unmasked originals now. The masked text stays."""
        user = signed_in(request)
        dataset = get_object_or_404(guarded_datasets(user), pk=pk)
        validated(ConfirmationSerializer(data=request.data))
        return Response({"conversations": purge_originals(dataset, actor=user)})


class EraseConversation(APIView):
    @extend_schema(request=ConfirmationSerializer, responses=AffectedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Erase a conversation with its original and its labels, and withdraw the exports that hold it."""
        user = signed_in(request)
        conversation = get_object_or_404(erasable_conversations(user), pk=pk)
        validated(ConfirmationSerializer(data=request.data))
        erase_conversation(conversation, actor=user)
        return Response({"conversations": 1})


class EraseContributor(APIView):
    @extend_schema(request=ContributorErasureSerializer, responses=AffectedSerializer)
    def post(self, request: Request, project_id: int) -> Response:
        """Erase one person's conversations in all the project's datasets. 409 if there are none."""
        project = membership_or_404(request, project_id, LEADS).project
        contributor = validated(ContributorErasureSerializer(data=request.data))["contributor"]
        return Response({"conversations": erase_contributor(project, contributor, actor=signed_in(request))})


class EraseWorker(APIView):
    @extend_schema(request=ConfirmationSerializer, responses=AffectedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Erase a worker's free text, answers about themselves, reasons and name, in every batch."""
        user = signed_in(request)
        enrolment = get_object_or_404(enrolments_led_by(user), pk=pk)
        validated(ConfirmationSerializer(data=request.data))
        return Response({"conversations": erase_worker(enrolment.annotator, actor=user)})


class DeleteProject(APIView):
    @extend_schema(request=ProjectDeletionSerializer, responses={204: None})
    def post(self, request: Request, project_id: int) -> Response:
        """Delete a project that you lead, with all its conversations, labels, exports and audit log."""
        project = membership_or_404(request, project_id, LEADS).project
        form = ProjectNameForm(validated(ProjectDeletionSerializer(data=request.data)), project=project)
        if not form.is_valid():
            raise serializers.ValidationError({"name": list(map(str, form.errors["name"]))})
        delete_project(project, actor=signed_in(request))
        return Response(status=204)


urlpatterns = [
    path("datasets/<id:pk>/originals/", KeptOriginals.as_view(), name="originals"),
    path("datasets/<id:pk>/originals/purge/", PurgeOriginals.as_view(), name="purge_originals"),
    path("conversations/<id:pk>/erase/", EraseConversation.as_view(), name="erase_conversation"),
    path("projects/<id:project_id>/erase/", EraseContributor.as_view(), name="erase_contributor"),
    path("workers/<id:pk>/erase/", EraseWorker.as_view(), name="erase_worker"),
    path("projects/<id:project_id>/delete/", DeleteProject.as_view(), name="delete_project"),
]
