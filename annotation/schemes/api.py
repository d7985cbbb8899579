from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import projects_for, signed_in
from annotation.schemes.catalogue import available_schemes, find_scheme
from annotation.schemes.engine import Scheme


class SchemeSerializer(serializers.Serializer):
    key = serializers.CharField()
    version = serializers.IntegerField()
    title = serializers.CharField()
    summary = serializers.CharField(allow_blank=True)
    citation = serializers.CharField(allow_blank=True)
    options = serializers.DictField()
    questions = serializers.ListField(child=serializers.DictField())


def _as_data(scheme: Scheme) -> dict[str, Any]:
    return scheme.model_dump(mode="json", exclude={"questions"}) | {"questions": scheme.outline}


class SchemeList(APIView):
    page = inline_serializer(
        "SchemePage", {"results": SchemeSerializer(many=True), "next": serializers.URLField(allow_null=True)}
    )

    @extend_schema(operation_id="projects_schemes_list", responses=page)
    def get(self, request: Request, project_id: int) -> Response:
        """The schemes that the project can use."""
        project = get_object_or_404(projects_for(signed_in(request)), pk=project_id)
        return Response(
            {"results": [_as_data(scheme) for scheme in available_schemes(project)], "next": None}
        )


class SchemeDetail(APIView):
    @extend_schema(responses=SchemeSerializer)
    def get(self, request: Request, project_id: int, key: str) -> Response:
        scheme = find_scheme(get_object_or_404(projects_for(signed_in(request)), pk=project_id), key)
        if scheme is None:
            raise Http404
        return Response(_as_data(scheme))


urlpatterns = [
    path("projects/<id:project_id>/schemes/", SchemeList.as_view(), name="schemes"),
    path("projects/<id:project_id>/schemes/<slug:key>/", SchemeDetail.as_view(), name="scheme"),
]
