"""Query strings. A misspelt filter that was ignored would give a script everything."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request

from accounts.api.strict import validated


def id_filter(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(required=False, min_value=0, max_value=2**63 - 1, help_text=help_text)


def checked_query(request: Request, shape: type[serializers.Serializer]) -> dict[str, Any]:
    # As a plain dict, or a boolean that is absent would be read as false.
    return validated(shape(data=request.query_params.dict()))


def refuse_unknown_parameters(request: Request, *also: str) -> None:
    """The known ones are those that the view declares for the OpenAPI schema."""
    known = [*_declared(request), *also]
    for name, values in request.query_params.lists():
        if name not in known:
            raise ValidationError({name[:60]: [f"There is no such filter. Use: {', '.join(known)}."]})
        if len(values) > 1:
            raise ValidationError({name: ["Give this only once."]})


def _declared(request: Request) -> list[str]:
    view = (request.parser_context or {})["view"]
    inspector_class = getattr(view.get, "kwargs", {}).get("schema")
    if inspector_class is None:
        return []
    inspector = inspector_class()
    inspector.view, inspector.method = view, "GET"
    names: list[str] = []
    for parameter in inspector.get_override_parameters():
        if not isinstance(parameter, OpenApiParameter):
            names += (parameter() if isinstance(parameter, type) else parameter).fields
        elif parameter.location == OpenApiParameter.QUERY:
            names.append(parameter.name)
    return names
