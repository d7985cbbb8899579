"""Strict serializers and query strings. A misspelt filter that was ignored would give a script everything."""

from collections.abc import Mapping
from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request

from common.api.problems import MAX_ERRORS


class StrictSerializer(serializers.Serializer):
    """Refuses unknown fields: a misspelt `sample_size` that was ignored would show workers everything."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            message = f"This cannot be set here. The settings are: {', '.join(self.fields)}."
            raise serializers.ValidationError({name[:60]: [message] for name in unknown[:10]})
        return super().to_internal_value(data)


def validated(serializer: serializers.Serializer) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def described(**help_texts: str) -> dict[str, dict[str, Any]]:
    """For a model serializer's `extra_kwargs`."""
    return {name: {"help_text": text} for name, text in help_texts.items()}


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


class ListField(serializers.ListField):
    """DRF's own collects an error for every entry of a list, and only then looks at its length."""

    def run_child_validation(self, data: Any) -> list[Any]:
        if self.max_length is not None and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        result, errors = [], {}
        for index, entry in enumerate(data):
            try:
                result.append(self.child.run_validation(entry))
            except serializers.ValidationError as error:
                errors[str(index)] = error.detail
                if len(errors) == MAX_ERRORS:
                    break
        if errors:
            raise serializers.ValidationError(errors)
        return result
