"""Invitation lists over REST, for leads."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import signed_in
from annotation.http.access.studies import invitee_or_404, led_study
from annotation.models.studies import Invitee, Status
from annotation.studies.invitations import invitees, mail
from annotation.studies.invitations.parser import MAX_ADDRESS, MAX_NAME, MAX_PEOPLE, Person
from common.api.validation import ListField, StrictSerializer
from common.forms import site_of


class InviteeSerializer(serializers.ModelSerializer):
    pseudonym = serializers.CharField(source="annotator.pseudonym")
    status = serializers.CharField(help_text=f"One of {', '.join(Status.values)}.")
    worker_id = serializers.IntegerField(
        source="enrolment", allow_null=True, help_text="Null until they start."
    )
    items_done = serializers.IntegerField(allow_null=True)
    link = serializers.SerializerMethodField(help_text="Null once revoked.")

    class Meta:
        model = Invitee
        fields = [
            *("id", "name", "email", "pseudonym", "status", "worker_id", "items_done", "link"),
            *("mails_sent", "mailed_at", "retry_at", "revoked_at"),
        ]

    def get_link(self, invitee: Invitee) -> str | None:
        return None if invitee.revoked_at else site_of(self.context["request"]) + invitee.personal_path


class NewInviteeSerializer(StrictSerializer):
    email = serializers.EmailField(max_length=MAX_ADDRESS)
    name = serializers.CharField(max_length=MAX_NAME, allow_blank=True, default="")


class NewInviteesSerializer(StrictSerializer):
    people = ListField(child=NewInviteeSerializer(), min_length=1, max_length=MAX_PEOPLE)


class InviteesAddedSerializer(serializers.Serializer):
    added = InviteeSerializer(many=True)
    duplicates = ListField(child=serializers.EmailField(), help_text="Already on the list.")


class MailingSerializer(serializers.Serializer):
    job = serializers.IntegerField()


def _shown(request: Request, pk: int) -> Response:
    invitee = invitee_or_404(signed_in(request), pk)
    return Response(InviteeSerializer(invitee, context={"request": request}).data)


class InviteeList(generics.ListAPIView):
    """A study's invitation list, with each person's link and status."""

    queryset = Invitee.objects.none()
    serializer_class = InviteeSerializer

    def list(self, request: Request, pk: int) -> Response:
        page = self.paginate_queryset(invitees.find_invitees(led_study(request, pk)))
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    @extend_schema(request=NewInviteesSerializer, responses={201: InviteesAddedSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add people. Nothing is mailed yet."""
        study, asked = led_study(request, pk), NewInviteesSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        people = [Person(**person) for person in asked.validated_data["people"]]
        added = invitees.add_invitees(study, people, actor=signed_in(request))
        rows = invitees.find_invitees(study).filter(pk__in=[invitee.pk for invitee in added.invitees])
        result = {"added": rows, "duplicates": added.duplicates}
        return Response(InviteesAddedSerializer(result, context={"request": request}).data, status=201)


class MailInvitations(APIView):
    @extend_schema(request=None, responses={202: MailingSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Mail everyone who has not been mailed and has not started."""
        study, actor = led_study(request, pk), signed_in(request)
        job = mail.mail_invitees(study, mail.uninvited(study), site=site_of(request), actor=actor)
        return Response({"job": job.pk}, status=202)


class MailReminders(APIView):
    @extend_schema(request=None, responses={202: MailingSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Remind everyone who has not finished, unless they were mailed in the last day."""
        study, actor = led_study(request, pk), signed_in(request)
        job = mail.mail_invitees(study, mail.remindable(study), site=site_of(request), actor=actor)
        return Response({"job": job.pk}, status=202)


class MailRefused(APIView):
    @extend_schema(request=None, responses={202: MailingSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Try again the addresses that the mail server refused."""
        study, actor = led_study(request, pk), signed_in(request)
        job = mail.mail_invitees(study, mail.refused(study), site=site_of(request), actor=actor)
        return Response({"job": job.pk}, status=202)


class InviteeDetail(APIView):
    @extend_schema(responses=InviteeSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One person on a list."""
        return _shown(request, pk)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Forget someone's name and address. 409 once they have started."""
        invitees.remove_invitee(invitee_or_404(signed_in(request), pk), actor=signed_in(request))
        return Response(status=204)


class RevokeInvitee(APIView):
    @extend_schema(request=None, responses=InviteeSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Stop the link and any work in hand. What was submitted stays."""
        invitees.revoke_invitee(invitee_or_404(signed_in(request), pk), actor=signed_in(request))
        return _shown(request, pk)


class RenewInvitee(APIView):
    @extend_schema(request=None, responses=InviteeSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Replace the link, and sign out whoever used the old one. This also undoes revoking."""
        invitees.renew_link(invitee_or_404(signed_in(request), pk), actor=signed_in(request))
        return _shown(request, pk)


urlpatterns = [
    path("batches/<id:pk>/study/invitees/", InviteeList.as_view(), name="invitees"),
    path("batches/<id:pk>/study/invitees/mail/", MailInvitations.as_view(), name="mail_invitees"),
    path("batches/<id:pk>/study/invitees/remind/", MailReminders.as_view(), name="remind_invitees"),
    path("batches/<id:pk>/study/invitees/retry/", MailRefused.as_view(), name="retry_invitees"),
    path("invitees/<id:pk>/", InviteeDetail.as_view(), name="invitee"),
    path("invitees/<id:pk>/revoke/", RevokeInvitee.as_view(), name="revoke_invitee"),
    path("invitees/<id:pk>/renew/", RenewInvitee.as_view(), name="renew_invitee"),
]
