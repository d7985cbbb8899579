"""Additions to the OpenAPI schema: problem documents and files."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView


class ProblemEntrySerializer(serializers.Serializer):
    detail = serializers.CharField()
    field = serializers.CharField(required=False, allow_blank=True)
    turn = serializers.IntegerField(required=False, allow_null=True)
    question = serializers.CharField(required=False, allow_blank=True)


class ProblemSerializer(serializers.Serializer):
    type = serializers.CharField()
    title = serializers.CharField()
    status = serializers.IntegerField()
    detail = serializers.CharField()
    errors = ProblemEntrySerializer(many=True, required=False)  # type: ignore[assignment]
    error_count = serializers.IntegerField(
        required=False, help_text="Of answers. `errors` has the first 100."
    )


class ProblemAwareSchema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            problem = self.resolve_serializer(ProblemSerializer, "response").ref
            operation["responses"]["4XX"] = {
                "description": "A problem document (RFC 9457).",
                "content": {"application/problem+json": {"schema": problem}},
            }
            operation["responses"]["429"] = operation["responses"]["4XX"] | {
                "description": "The token has made too many requests.",
                "headers": {"Retry-After": {"description": "In seconds.", "schema": {"type": "integer"}}},
            }
        return operation


class SendsFile(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # No renderer offers the file's media type, and a client may well ask for it.
        return super().perform_content_negotiation(request, force=True)
