from typing import Any

from django.contrib.auth.models import AnonymousUser
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from accounts.models import ApiToken, User
from accounts.tokens import find_token


class BearerAuthentication(BaseAuthentication):
    """An annotator's token has no user, so it passes only where a view asks for one."""

    def authenticate(self, request: Request) -> tuple[User | AnonymousUser, ApiToken] | None:
        header = request.headers.get("Authorization", "")
        if not header:
            return None
        kind, _, secret = header.partition(" ")
        if kind.lower() != "bearer":
            raise AuthenticationFailed("Send the token as `Authorization: Bearer TOKEN`.")
        token = find_token(secret.strip())
        if token is None:
            raise AuthenticationFailed("This token is unknown or has been revoked.")
        if token.expired:
            raise AuthenticationFailed("This token has expired. Make a new one on your Account page.")
        # Here and not in a permission class, which a view can replace.
        if token.is_read_only and request.method not in SAFE_METHODS:
            raise PermissionDenied("This token is read-only.")
        return token.user or AnonymousUser(), token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
