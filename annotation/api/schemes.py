"""Schemes over REST. The engine, not these serializers, checks a scheme on the way in."""

from dataclasses import asdict
from typing import IO, Any

from django.http import HttpResponse, HttpResponseBase
from django.urls import path, reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser, JSONParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, MEMBERS, STAFF, project_or_404, signed_in
from annotation.http.access.schemes import scheme_or_404
from annotation.http.downloads.files import yaml_download
from annotation.schemes import services
from annotation.schemes.catalogue import Version, available_schemes, newest_own, own_schemes, versions_of
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.parser import ParsedScheme, read_scheme
from annotation.schemes.engine.rules import Fault
from annotation.schemes.engine.yaml_format import MOST_FAULTS, read_yaml
from annotation.schemes.engine.yaml_syntax import MOST_BYTES
from annotation.schemes.services import SavePlan
from common.api.problems import problem_response
from common.api.schema import SendsFile
from common.api.validation import validated
from datasets.formats.files.source import decode
from datasets.formats.storable_text import storable


class SchemeSerializer(serializers.Serializer):
    key = serializers.CharField()
    version = serializers.IntegerField(required=False)
    title = serializers.CharField()
    summary = serializers.CharField(allow_blank=True, required=False)
    citation = serializers.CharField(allow_blank=True, required=False)
    compares_replies = serializers.BooleanField(required=False)
    options = serializers.DictField(required=False)
    questions = serializers.ListField(child=serializers.DictField())
    built_in = serializers.BooleanField(read_only=True)


class SchemeChangeSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text="`added`, `removed` or `changed`.")
    what = serializers.CharField()
    before = serializers.CharField(allow_blank=True)
    after = serializers.CharField(allow_blank=True)


class SavedSchemeSerializer(SchemeSerializer):
    outcome = serializers.CharField(help_text="`created`, `replaced`, `new_version` or `unchanged`.")
    changes = SchemeChangeSerializer(many=True)


class SchemeVersionSerializer(serializers.Serializer):
    version = serializers.IntegerField()
    title = serializers.CharField()
    saved_at = serializers.DateTimeField(allow_null=True)
    batches = serializers.ListField(child=serializers.IntegerField())
    changes = SchemeChangeSerializer(many=True, help_text="Since the version before.")


class SaveParameters(serializers.Serializer):
    dry_run = serializers.BooleanField(default=False, help_text="Say what would happen, and save nothing.")


def scheme_data(scheme: Scheme, *, is_own: bool) -> dict[str, Any]:
    data = scheme.model_dump(mode="json", exclude={"questions"})
    return data | {"questions": scheme.outline, "built_in": not is_own}


def plan_data(plan: SavePlan) -> dict[str, Any]:
    changes = [asdict(change) for change in plan.changes]
    return scheme_data(plan.scheme, is_own=True) | {"outcome": plan.outcome, "changes": changes}


def version_data(version: Version) -> dict[str, Any]:
    return {
        "version": version.scheme.version,
        "title": version.scheme.title,
        "saved_at": version.row.created_at if version.row else None,
        "batches": [batch.pk for batch in version.batches],
        "changes": [asdict(change) for change in version.changes],
    }


VERSION = OpenApiParameter("version", int, description="An earlier version. The newest if left out.")
BODIES = {"application/json": SchemeSerializer, "application/yaml": OpenApiTypes.STR}
# What a reply adds to a scheme, so that a reply can be sent back as it is.
READ_ONLY = ("built_in", "outcome", "changes")


class YamlParser(BaseParser):
    media_type = "application/yaml"

    def parse(self, stream: IO[bytes], media_type: Any = None, parser_context: Any = None) -> Any:
        return stream.read(MOST_BYTES + 1)


class TextYamlParser(YamlParser):
    media_type = "text/yaml"


class OldYamlParser(YamlParser):
    media_type = "application/x-yaml"


def _page(name: str, item: serializers.BaseSerializer) -> Any:
    return inline_serializer(name, {"results": item, "next": serializers.URLField(allow_null=True)})


def _read(request: Request) -> ParsedScheme:
    try:
        body: Any = request.data
    except RecursionError:
        raise ParseError("The JSON is nested too deeply.") from None
    if isinstance(body, bytes):
        reading = read_yaml(body)
        # The reply has no place to show a guess, and a saved version cannot be changed.
        if reading.scheme and (line := decode(body)[1].line):
            return ParsedScheme({}, [Fault((), "This is not UTF-8 text. Save the file as UTF-8.", line)])
        return reading
    if isinstance(body, dict):
        body = {name: value for name, value in body.items() if name not in READ_ONLY}
    return read_scheme(body)


def _is_dry_run(request: Request) -> bool:
    parameters = validated(SaveParameters(data=request.query_params))
    return parameters["dry_run"]


def _refuse(faults: list[Fault]) -> HttpResponse:
    errors = [{"field": f.field, "line": f.line, "detail": f.message} for f in faults[:MOST_FAULTS]]
    return problem_response(422, storable(" ".join(map(str, faults[:5]))), errors=errors)


class SchemeView(APIView):
    parser_classes = [JSONParser, YamlParser, TextYamlParser, OldYamlParser]


class SchemeList(SchemeView):
    @extend_schema(
        operation_id="projects_schemes_list", responses=_page("SchemePage", SchemeSerializer(many=True))
    )
    def get(self, request: Request, project_id: int) -> Response:
        """The schemes that the project can use."""
        project = project_or_404(request, project_id, MEMBERS)
        own = own_schemes(project)
        results = [scheme_data(scheme, is_own=scheme.key in own) for scheme in available_schemes(project)]
        return Response({"results": results, "next": None})

    @extend_schema(request=BODIES, parameters=[SaveParameters], responses={201: SavedSchemeSerializer})
    def post(self, request: Request, project_id: int) -> HttpResponseBase:
        """Add a scheme, as JSON or YAML. For leads. 409 if its key is taken."""
        project = project_or_404(request, project_id, LEADS)
        reading = _read(request)
        if reading.scheme is None:
            return _refuse(reading.faults)
        if _is_dry_run(request):
            return Response(plan_data(services.plan_creation(project, reading.scheme)))
        plan = services.create_scheme(project, reading.scheme, actor=signed_in(request))
        location = reverse("api:scheme", args=[project.pk, plan.scheme.key])
        return Response(plan_data(plan), status=201, headers={"Location": location})


class SchemeDetail(SchemeView):
    @extend_schema(parameters=[VERSION], responses=SchemeSerializer)
    def get(self, request: Request, project_id: int, key: str) -> Response:
        project = project_or_404(request, project_id, MEMBERS)
        scheme = scheme_or_404(project, key, request.query_params.get("version", ""))
        return Response(scheme_data(scheme, is_own=newest_own(project, key) is not None))

    @extend_schema(request=BODIES, parameters=[SaveParameters], responses=SavedSchemeSerializer)
    def put(self, request: Request, project_id: int, key: str) -> HttpResponseBase:
        """Replace the newest version, or make a new one if it is in use. For leads."""
        project = project_or_404(request, project_id, LEADS)
        scheme_or_404(project, key)
        reading = _read(request)
        if reading.scheme is None:
            return _refuse(reading.faults)
        if reading.scheme.key != key:
            return _refuse([Fault(("key",), f"A scheme keeps its key, and this one's is “{key}”.")])
        if _is_dry_run(request):
            return Response(plan_data(services.plan_update(project, reading.scheme)))
        return Response(plan_data(services.update_scheme(project, reading.scheme, actor=signed_in(request))))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: int, key: str) -> Response:
        """Delete a scheme that nothing uses. For leads."""
        project = project_or_404(request, project_id, LEADS)
        scheme_or_404(project, key)
        services.delete_scheme(project, key, actor=signed_in(request))
        return Response(status=204)


class SchemeVersions(APIView):
    @extend_schema(responses=_page("SchemeVersionPage", SchemeVersionSerializer(many=True)))
    def get(self, request: Request, project_id: int, key: str) -> Response:
        """A scheme's versions, newest first, with their batches and what each changed."""
        project = project_or_404(request, project_id, STAFF)
        versions = versions_of(project, scheme_or_404(project, key))
        return Response({"results": [version_data(version) for version in versions], "next": None})


class SchemeYaml(SendsFile):
    @extend_schema(parameters=[VERSION], responses={(200, "application/yaml"): OpenApiTypes.OBJECT})
    def get(self, request: Request, project_id: int, key: str) -> HttpResponse:
        """A scheme as a YAML file."""
        project = project_or_404(request, project_id, STAFF)
        return yaml_download(scheme_or_404(project, key, request.query_params.get("version", "")))


SCHEME = "projects/<id:project_id>/schemes/<slug:key>/"
urlpatterns = [
    path("projects/<id:project_id>/schemes/", SchemeList.as_view(), name="schemes"),
    path(SCHEME, SchemeDetail.as_view(), name="scheme"),
    path(SCHEME + "versions/", SchemeVersions.as_view(), name="scheme_versions"),
    path(SCHEME + "yaml/", SchemeYaml.as_view(), name="scheme_yaml"),
]
