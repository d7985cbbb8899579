"""Endpoints over REST, for leads. A key goes in and never comes out."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, project_or_404, signed_in
from annotation.http.access.batches import endpoint_or_404
from annotation.llm.endpoints import capabilities, services
from annotation.llm.endpoints.connection_test import try_endpoint
from annotation.models.llm import Endpoint
from common.api.validation import StrictSerializer, described, validated


class EndpointSerializer(StrictSerializer, serializers.ModelSerializer):
    key = serializers.CharField(
        write_only=True, required=False, allow_blank=True, max_length=4000, help_text="Empty to remove it."
    )
    has_key = serializers.BooleanField(read_only=True)
    learnt = serializers.SerializerMethodField(help_text="What its refusals have shown, in sentences.")

    class Meta:
        model = Endpoint
        fields = [
            *("id", "name", "base_url", "model", "key", "has_key", "input_price", "output_price"),
            *("is_free", "context_size", "thinking_tokens", "learnt"),
        ]
        extra_kwargs = described(is_free="A new endpoint needs this or both prices.")

    def get_learnt(self, endpoint: Endpoint) -> list[str]:
        return capabilities.described(endpoint)


class EndpointRemovalSerializer(serializers.Serializer):
    confirm = serializers.BooleanField(default=False, help_text="Remove it though it is in use.")


class EndpointTestSerializer(serializers.Serializer):
    model = serializers.CharField(help_text="As the server named it.")
    notes = serializers.ListField(child=serializers.CharField(), help_text="What the test showed.")


class EndpointList(generics.ListAPIView):
    """A project's model endpoints."""

    queryset = Endpoint.objects.none()
    serializer_class = EndpointSerializer

    def list(self, request: Request, pk: int) -> Response:
        project = project_or_404(request, pk, LEADS)
        page = self.paginate_queryset(project.endpoints.all())
        return self.get_paginated_response(EndpointSerializer(page, many=True).data)

    @extend_schema(responses={201: EndpointSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add an endpoint."""
        project = project_or_404(request, pk, LEADS)
        sent = validated(EndpointSerializer(data=request.data))
        endpoint = services.add_endpoint(project, actor=signed_in(request), **sent)
        return Response(EndpointSerializer(endpoint).data, status=201)


class EndpointDetail(APIView):
    @extend_schema(responses=EndpointSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One endpoint."""
        return Response(EndpointSerializer(endpoint_or_404(request, pk)).data)

    @extend_schema(request=EndpointSerializer, responses=EndpointSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change it. A new address needs `key` again."""
        endpoint = endpoint_or_404(request, pk)
        sent = validated(EndpointSerializer(data=request.data, partial=True))
        endpoint = services.change_endpoint(endpoint, actor=signed_in(request), **sent)
        return Response(EndpointSerializer(endpoint).data)

    @extend_schema(parameters=[EndpointRemovalSerializer], responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Remove it with its key. 409 names the studies, runs and probes that use it."""
        endpoint = endpoint_or_404(request, pk)
        sent = validated(EndpointRemovalSerializer(data=request.query_params))
        services.remove_endpoint(endpoint, actor=signed_in(request), **sent)
        return Response(status=204)


class EndpointTest(APIView):
    @extend_schema(request=None, responses=EndpointTestSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Send small requests of the kinds that runs and live chats send. 409 says why that failed."""
        trial = try_endpoint(endpoint_or_404(request, pk), actor=signed_in(request))
        return Response(EndpointTestSerializer(trial).data)


urlpatterns = [
    path("projects/<id:pk>/endpoints/", EndpointList.as_view(), name="endpoints"),
    path("endpoints/<id:pk>/", EndpointDetail.as_view(), name="endpoint"),
    path("endpoints/<id:pk>/test/", EndpointTest.as_view(), name="test_endpoint"),
]
