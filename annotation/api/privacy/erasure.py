"""Purging and erasing over REST. No call gives out an original."""

from collections.abc import Sequence
from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, membership_or_404, signed_in
from annotation.http.access.batches import enrolment_or_404
from annotation.http.access.privacy import erasable_conversations, erasable_datasets, led_uploads
from annotation.http.forms import ProjectNameForm
from annotation.privacy.contributor_field import name_people
from annotation.privacy.erasure.conversations import erase_conversation, unfinished_erasure
from annotation.privacy.erasure.copies import copies_of
from annotation.privacy.erasure.workers import erase_worker
from annotation.privacy.originals import (
    MOST_DAYS,
    keep_originals_for,
    originals_of,
    purge_of,
    purge_originals,
)
from annotation.workflows.contributor_erasure import erase_contributor, find_contributor
from annotation.workflows.project_deletion import delete_project
from common.api.validation import StrictSerializer, validated
from datasets.access import dataset_or_404
from datasets.formats.records import MAX_NAME_LENGTH
from datasets.importing.erased import allow_conversations
from jobs.models import Job


class ConfirmationSerializer(StrictSerializer):
    confirm = serializers.BooleanField(help_text="Must be true. This cannot be undone.")

    def validate_confirm(self, confirm: bool) -> bool:
        if not confirm:
            raise serializers.ValidationError("Send true to go on. This cannot be undone.")
        return confirm


class ErasureSerializer(ConfirmationSerializer):
    copies = serializers.BooleanField(
        default=False, help_text="Also erase the same chats elsewhere in the project."
    )


class ContributorErasureSerializer(ErasureSerializer):
    contributor = serializers.CharField(max_length=1000, help_text="The id in your file, or in an export.")


class ProjectDeletionSerializer(StrictSerializer):
    name = serializers.CharField(help_text="The project's name, to confirm.")


class AffectedSerializer(serializers.Serializer):
    conversations = serializers.IntegerField(help_text="How many were affected.")


class RemovedSerializer(AffectedSerializer):
    job = serializers.IntegerField(
        required=False, help_text="If they are hidden but not yet deleted: the job that is deleting them."
    )


class ErasedSerializer(RemovedSerializer):
    copies_left = serializers.ListField(
        child=serializers.IntegerField(),
        required=False,
        help_text="The pks of copies that are still stored, if any.",
    )
    warning = serializers.CharField(required=False, help_text="Where more of the person may be, unfound.")
    similar_ids = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Ids that differ only in case, and were not erased.",
    )


class PeopleSerializer(StrictSerializer):
    field = serializers.CharField(required=False, help_text="A metadata key, or a path such as `user.id`.")
    upload = serializers.IntegerField(
        required=False, min_value=0, max_value=2**63 - 1, help_text="Instead: a file that is one person's."
    )
    person = serializers.CharField(required=False, max_length=MAX_NAME_LENGTH, help_text="That person's id.")
    replace = serializers.BooleanField(default=False, help_text="Also where a person is named already.")

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.keys() - {"replace"} not in ({"field"}, {"upload", "person"}):
            raise serializers.ValidationError("Give either `field`, or both `upload` and `person`.")
        return fields


class NamedSerializer(AffectedSerializer):
    unknown = serializers.IntegerField(help_text="Where the field is masked and the original is gone.")


class AllowanceSerializer(StrictSerializer):
    notes = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**63 - 1),
        allow_empty=False,
        max_length=10_000,
        help_text="The `id` of report lines that have `can_allow`.",
    )


class KeptOriginalsSerializer(StrictSerializer):
    keep_originals_days = serializers.IntegerField(
        allow_null=True, min_value=0, max_value=MOST_DAYS, help_text="From each import. Null keeps them."
    )
    count = serializers.IntegerField(read_only=True, help_text="The originals that are stored.")


class KeptOriginals(APIView):
    @extend_schema(responses=KeptOriginalsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """How many unmasked originals the dataset has, and for how long it keeps them."""
        dataset = get_object_or_404(erasable_datasets(signed_in(request)), pk=pk)
        count = originals_of(dataset).count()
        return Response({"keep_originals_days": dataset.keep_originals_days, "count": count})

    @extend_schema(request=KeptOriginalsSerializer, responses=KeptOriginalsSerializer)
    def put(self, request: Request, pk: int) -> Response:
        """Set the time. Originals that are past it are purged within a minute."""
        user = signed_in(request)
        dataset = get_object_or_404(erasable_datasets(user), pk=pk)
        keep_originals_for(
            dataset, validated(KeptOriginalsSerializer(data=request.data))["keep_originals_days"], actor=user
        )
        return self.get(request, pk)


class PurgeOriginals(APIView):
    @extend_schema(request=ConfirmationSerializer, responses=RemovedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Delete the dataset's unmasked originals now. The masked text stays."""
        user = signed_in(request)
        dataset = get_object_or_404(erasable_datasets(user), pk=pk)
        validated(ConfirmationSerializer(data=request.data))
        count = purge_originals(dataset, actor=user)
        return _erased(count, purge_of(dataset))


def _erased(
    count: int,
    job: Job | None,
    copies_left: Sequence[int] = (),
    warning: str = "",
    similar: Sequence[str] = (),
) -> Response:
    remarks = {"job": job and job.pk, "copies_left": copies_left, "warning": warning, "similar_ids": similar}
    return Response({"conversations": count} | {key: value for key, value in remarks.items() if value})


class EraseConversation(APIView):
    @extend_schema(request=ErasureSerializer, responses=ErasedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Erase a conversation with its original and its labels, and withdraw the exports that hold it."""
        user = signed_in(request)
        conversation = get_object_or_404(erasable_conversations(user), pk=pk)
        copies = validated(ErasureSerializer(data=request.data))["copies"]
        left = [] if copies else copies_of(conversation.dataset.project_id, [pk])
        count = erase_conversation(conversation, actor=user, copies=copies)
        return _erased(count, unfinished_erasure(conversation.dataset.project_id), left)


class EraseContributor(APIView):
    @extend_schema(request=ContributorErasureSerializer, responses=ErasedSerializer)
    def post(self, request: Request, project_id: int) -> Response:
        """Erase one person's conversations in all datasets and unfinished imports. 409 if it has none."""
        project = membership_or_404(request, project_id, LEADS).project
        given = validated(ContributorErasureSerializer(data=request.data))
        found = find_contributor(project, given["contributor"])
        left = [] if given["copies"] else copies_of(project_id, found.conversations)
        count = erase_contributor(
            project, given["contributor"], actor=signed_in(request), copies=given["copies"]
        )
        return _erased(count, unfinished_erasure(project_id), left, found.warning, found.similar)


class NamePeople(APIView):
    @extend_schema(request=PeopleSerializer, responses=NamedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Say who had the conversations that are stored already, so that an erasure finds them."""
        dataset = dataset_or_404(request, pk, LEADS)
        given = validated(PeopleSerializer(data=request.data))
        if "upload" in given:
            given["upload"] = dataset.uploads.filter(pk=given["upload"]).first()
            if given["upload"] is None:
                raise serializers.ValidationError({"upload": ["The dataset has no such file."]})
        return Response(name_people(dataset, actor=signed_in(request), **given)._asdict())


class AllowSkipped(APIView):
    @extend_schema(request=AllowanceSerializer, responses=AffectedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Say that conversations which an erasure kept out are someone else's. Then add the file again."""
        user = signed_in(request)
        upload = get_object_or_404(led_uploads(user), pk=pk)
        notes = validated(AllowanceSerializer(data=request.data))["notes"]
        return Response({"conversations": allow_conversations(upload, notes, actor=user)})


class EraseWorker(APIView):
    @extend_schema(request=ConfirmationSerializer, responses=AffectedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Erase a worker's free text, answers about themselves, reasons and name, in every batch."""
        enrolment = enrolment_or_404(request, pk)
        validated(ConfirmationSerializer(data=request.data))
        return Response({"conversations": erase_worker(enrolment.annotator, actor=signed_in(request))})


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
    path("datasets/<id:pk>/people/", NamePeople.as_view(), name="name_people"),
    path("uploads/<id:pk>/allow/", AllowSkipped.as_view(), name="allow_skipped"),
    path("workers/<id:pk>/erase/", EraseWorker.as_view(), name="erase_worker"),
    path("projects/<id:project_id>/delete/", DeleteProject.as_view(), name="delete_project"),
]
