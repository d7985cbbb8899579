"""The caller's own account."""

from typing import cast

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import signed_in
from accounts.models import ApiToken, User
from accounts.tokens import MOST_DAYS, derive_token, revoke_token
from common.api.validation import StrictSerializer, validated


class MeSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "email", "name", "is_lead"]
        read_only_fields = fields


class ApiTokenSerializer(serializers.ModelSerializer):
    read_only = serializers.BooleanField(source="is_read_only", read_only=True)  # type: ignore[assignment]
    expired = serializers.BooleanField(read_only=True)

    class Meta:
        model = ApiToken
        fields = ["id", "name", "prefix", "read_only", "expires_at", "expired", "created_at", "last_used_at"]
        read_only_fields = fields


class NewTokenSerializer(StrictSerializer):
    name = serializers.CharField(max_length=200)
    read_only = serializers.BooleanField(default=True)  # type: ignore[assignment]
    days = serializers.IntegerField(required=False, min_value=1, max_value=MOST_DAYS, help_text="To expiry.")


class IssuedTokenSerializer(ApiTokenSerializer):
    token = serializers.SerializerMethodField(help_text="It is not shown again.")

    class Meta(ApiTokenSerializer.Meta):
        fields = [*ApiTokenSerializer.Meta.fields, "token"]

    def get_token(self, token: ApiToken) -> str:
        return self.context["secret"]


class Me(generics.RetrieveAPIView):
    """Whose token this is."""

    serializer_class = MeSerializer

    def get_object(self) -> User:
        return signed_in(self.request)


class OwnTokens(generics.GenericAPIView):
    serializer_class = ApiTokenSerializer
    queryset = ApiToken.objects.none()

    def get_queryset(self) -> QuerySet[ApiToken]:
        return signed_in(self.request).tokens.filter(revoked_at=None)


class TokenList(OwnTokens, generics.ListAPIView):
    """Your tokens that have not been revoked."""

    @extend_schema(request=NewTokenSerializer, responses={201: IssuedTokenSerializer})
    def post(self, request: Request) -> Response:
        """Make a token. It ends, at the latest, when the one that made it expires or is revoked."""
        given = validated(NewTokenSerializer(data=request.data))
        token, secret = derive_token(cast(ApiToken, request.auth), **given)
        return Response(IssuedTokenSerializer(token, context={"secret": secret}).data, status=201)


class TokenDetail(OwnTokens, generics.DestroyAPIView):
    """Revoke one of your tokens."""

    def perform_destroy(self, instance: ApiToken) -> None:
        revoke_token(instance, actor=signed_in(self.request))
