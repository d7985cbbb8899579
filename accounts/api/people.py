"""Members and invitations. All of it is for a project's leads."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import invitations, members
from accounts.access import LEADS, membership_or_404, signed_in, visible
from accounts.models import Invitation, Membership
from common.api.validation import validated


class MemberSerializer(serializers.ModelSerializer):
    email = serializers.EmailField(source="user.email", read_only=True)
    name = serializers.CharField(source="user.name", read_only=True)

    class Meta:
        model = Membership
        fields = ["id", "project", "user", "email", "name", "role", "privacy", "created_at"]
        read_only_fields = ["project", "user"]


class InvitationSerializer(serializers.ModelSerializer):
    expired = serializers.BooleanField(read_only=True)

    class Meta:
        model = Invitation
        fields = ["id", "project", "email", "role", "privacy", "mailed", "expires_at", "expired"]
        read_only_fields = ["project", "mailed", "expires_at"]


class IssuedInvitationSerializer(InvitationSerializer):
    link = serializers.SerializerMethodField(help_text="To hand on. Null if it was mailed.")

    class Meta(InvitationSerializer.Meta):
        fields = [*InvitationSerializer.Meta.fields, "link"]

    def get_link(self, invitation: Invitation) -> str | None:
        return self.context["link"]


class MemberList(generics.ListAPIView):
    """The members of a project that you lead."""

    serializer_class = MemberSerializer
    queryset = Membership.objects.none()

    def get_queryset(self) -> QuerySet[Membership]:
        project = membership_or_404(self.request, self.kwargs["project_id"], LEADS).project
        return project.memberships.select_related("user")


class MemberDetail(generics.RetrieveAPIView):
    """A member of a project that you lead."""

    serializer_class = MemberSerializer

    def get_queryset(self) -> QuerySet[Membership]:
        return visible(Membership.objects.select_related("user"), signed_in(self.request), LEADS)

    def patch(self, request: Request, pk: int) -> Response:
        """Change a member's role or privacy grant. Only a lead who has the grant can give it."""
        member = self.get_object()
        given = validated(MemberSerializer(data=request.data, partial=True))
        member = members.change_member(member, actor=signed_in(request), **given)
        return Response(MemberSerializer(member).data)

    def delete(self, request: Request, pk: int) -> Response:
        """Remove a member, unless they are the last lead. Their labels stay."""
        members.remove_member(self.get_object(), actor=signed_in(request))
        return Response(status=204)


class InvitationList(generics.ListAPIView):
    """The invitations that nobody has accepted yet."""

    serializer_class = InvitationSerializer
    queryset = Invitation.objects.none()

    def get_queryset(self) -> QuerySet[Invitation]:
        project = membership_or_404(self.request, self.kwargs["project_id"], LEADS).project
        return invitations.open_invitations().filter(project=project)

    @extend_schema(responses={201: IssuedInvitationSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Invite someone. The link is mailed if it can be, and is otherwise in the reply."""
        project = membership_or_404(request, project_id, LEADS).project
        given = validated(InvitationSerializer(data=request.data))
        issued = invitations.invite(project, actor=signed_in(request), **given)
        return _deliver(request, issued, status=201)


class OpenInvitation(generics.GenericAPIView):
    serializer_class = InvitationSerializer

    def get_queryset(self) -> QuerySet[Invitation]:
        return visible(invitations.open_invitations(), signed_in(self.request), LEADS)


class InvitationDetail(OpenInvitation, generics.RetrieveAPIView):
    """An invitation that nobody has accepted yet."""

    def delete(self, request: Request, pk: int) -> Response:
        """Revoke an invitation."""
        invitations.revoke_invitation(self.get_object(), actor=signed_in(request))
        return Response(status=204)


class InvitationResend(OpenInvitation):
    @extend_schema(request=None, responses=IssuedInvitationSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Send an invitation again, with a new link and expiry. The old link stops working."""
        issued = invitations.renew_invitation(self.get_object(), actor=signed_in(request))
        return _deliver(request, issued, status=200)


def _deliver(request: Request, issued: invitations.Issued, *, status: int) -> Response:
    link = invitations.deliver(request, issued)
    return Response(IssuedInvitationSerializer(issued.invitation, context={"link": link}).data, status=status)
