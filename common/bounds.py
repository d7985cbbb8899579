"""A model's field states its bounds once. Forms, serializers and verbs all read them from there."""

import math
from collections.abc import Collection
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from common.refusal import Refusal

_ARGUMENTS = {
    MinValueValidator: "min_value",
    MaxValueValidator: "max_value",
    MaxLengthValidator: "max_length",
}


def between(least: Any, most: Any) -> list[Any]:
    return [MinValueValidator(least), MaxValueValidator(most)]


def bounds(model: type[models.Model], name: str) -> dict[str, Any]:
    """As the arguments that a form's field and a serializer's both take."""
    field: Any = model._meta.get_field(name)
    return {_ARGUMENTS[type(each)]: each.limit_value for each in field.validators if type(each) in _ARGUMENTS}


def form_field(model: type[models.Model], name: str, **options: Any) -> Any:
    """Django's own `formfield()` leaves the bounds out, so the browser would not know them."""
    field: Any = model._meta.get_field(name)
    return field.formfield(**({} if field.choices else bounds(model, name)) | options)


class BoundedForm(forms.ModelForm):
    """A model form that never writes to its instance: a verb saves, and compares with what is stored."""

    class Meta:
        @staticmethod
        def formfield_callback(field: Any, **options: Any) -> Any:
            return form_field(field.model, field.name, **options)

    def _post_clean(self) -> None:
        pass


def problems_in(row: models.Model, names: Collection[str]) -> dict[str, str]:
    """Of the named fields only, so that a row stored under older bounds can still be edited."""
    fields = [field for field in row._meta.fields if field.name in names or field.attname in names]
    problems = {}
    try:
        row.clean_fields(exclude={field.name for field in row._meta.fields if field not in fields})
    except ValidationError as error:
        problems = {name: messages[0] for name, messages in error.message_dict.items()}
    # Django lets both pass: NaN is beyond no bound, and a TextField's `max_length` is for forms only.
    for field in fields:
        value = getattr(row, field.attname)
        if isinstance(value, float) and math.isnan(value):
            problems[field.name] = _("Enter a number.")
        elif isinstance(value, str) and field.max_length and len(value) > field.max_length:
            problems[field.name] = _("This can have %(most)s characters at most.") % {
                "most": field.max_length
            }
    return problems


def check_fields(row: models.Model, names: Collection[str]) -> None:
    for name, words in problems_in(row, names).items():
        field: Any = row._meta.get_field(name)
        raise Refusal(f"{capfirst(field.verbose_name)}: {words}")
