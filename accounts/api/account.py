"""The caller's own account. No call makes a token, so a leaked one cannot outlive its revocation."""

from django.db.models import QuerySet
from rest_framework import generics, serializers

from accounts.access import signed_in
from accounts.models import ApiToken, User
from accounts.tokens import revoke_token


class MeSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "email", "name", "is_lead"]
        read_only_fields = fields


class ApiTokenSerializer(serializers.ModelSerializer):
    class Meta:
        model = ApiToken
        fields = ["id", "name", "prefix", "created_at", "last_used_at"]
        read_only_fields = fields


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
    """Your tokens that still work."""


class TokenDetail(OwnTokens, generics.DestroyAPIView):
    """Revoke one of your tokens."""

    def perform_destroy(self, instance: ApiToken) -> None:
        revoke_token(instance, actor=signed_in(self.request))
