from typing import Any

from django.db.models import F, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import audit
from accounts.access import LEADS, membership_or_404, signed_in
from accounts.models import AuditEvent, Project, Role
from accounts.projects import create_project, rename_project
from common.api.pagination import Cursor
from common.api.validation import validated


class ProjectSerializer(serializers.ModelSerializer):
    role = serializers.ChoiceField(Role.choices, read_only=True, help_text="Yours.")
    privacy = serializers.BooleanField(read_only=True, help_text="Whether you have the privacy grant.")

    class Meta:
        model = Project
        fields = ["id", "name", "role", "privacy", "created_at"]


class OwnProjects(generics.GenericAPIView):
    serializer_class = ProjectSerializer
    queryset = Project.objects.none()
    lookup_url_kwarg = "project_id"

    def get_queryset(self) -> QuerySet[Project]:
        own = Project.objects.filter(memberships__user=signed_in(self.request))
        return own.annotate(role=F("memberships__role"), privacy=F("memberships__privacy"))


class ProjectList(OwnProjects, generics.ListAPIView):
    """The projects that you are in."""

    @extend_schema(responses={201: ProjectSerializer})
    def post(self, request: Request) -> Response:
        """Create a project. You become its lead, with the privacy grant."""
        user = signed_in(request)
        if not user.is_lead:
            raise PermissionDenied("Your account may not create projects. See `turnmark user add --lead`.")
        given = validated(ProjectSerializer(data=request.data))
        project = create_project(name=given["name"], creator=user)
        return Response(ProjectSerializer(self.get_queryset().get(pk=project.pk)).data, status=201)


class ProjectDetail(OwnProjects, generics.RetrieveAPIView):
    """A project that you are in."""

    def patch(self, request: Request, project_id: int) -> Response:
        """Rename a project that you lead."""
        project = membership_or_404(request, project_id, LEADS).project
        given = validated(ProjectSerializer(data=request.data, partial=True))
        rename_project(project, name=given.get("name", project.name), actor=signed_in(request))
        return self.retrieve(request)


class AuditEventSerializer(serializers.ModelSerializer):
    actor_email = serializers.EmailField(source="actor.email", read_only=True, allow_null=True)

    class Meta:
        model = AuditEvent
        fields = ["id", "action", "actor", "actor_email", "target", "details", "created_at"]
        read_only_fields = fields


class AuditFilterSerializer(serializers.Serializer):
    action = serializers.CharField(required=False, help_text="Such as `batch.opened`.")
    actor = serializers.IntegerField(
        required=False, min_value=1, max_value=2**63 - 1, help_text="A user's id."
    )
    search = serializers.CharField(required=False, max_length=300, help_text="Part of the target.")
    since = serializers.DateField(required=False, help_text="The first day.")
    until = serializers.DateField(required=False, help_text="The last day.")


class NewestFirst(Cursor):
    ordering = "-pk"


class AuditLog(generics.ListAPIView):
    serializer_class = AuditEventSerializer
    pagination_class = NewestFirst
    queryset = AuditEvent.objects.none()

    def get_queryset(self) -> QuerySet[AuditEvent]:
        project = membership_or_404(self.request, self.kwargs["project_id"], LEADS).project
        filters = validated(AuditFilterSerializer(data=self.request.query_params))
        return audit.find_events(project, **filters)

    @extend_schema(parameters=[AuditFilterSerializer])
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """The audit log of a project that you lead, newest first."""
        return self.list(request)
