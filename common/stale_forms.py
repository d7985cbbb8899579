"""Old pages: a form saves only what its person changed, and a button is refused if its state changed."""

import json
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from django import forms, template
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.datastructures import MultiValueDict
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from common.refusal import Refusal

Form = TypeVar("Form", bound=forms.BaseForm)
Value = str | bool | list[str]

# `forms/_errors.html`, which heads every form, sends it along.
OPENED_WITH = "opened_with"
MOST_QUOTED = 200


def merge_edits(
    form: Form,
    *,
    lists: Collection[str] = (),
    dependents: Mapping[str, Collection[str]] | None = None,
    is_new: bool = False,
) -> Form:
    """For a form whose initial values are what is stored now. Call it once its fields are complete.

    A field that this person left alone takes the stored value. One that someone else changed too gets an
    error and keeps what was typed, so saving again replaces theirs. `lists` names fields of ticks, or of one
    entry a line, in which both sides' additions and removals hold. With `is_new`, nothing is stored yet.
    `dependents` gives, for a field such as a currency, the fields whose meaning depends on it: a change to
    one clashes with someone else's change to the other.
    """
    fields = [field for field in form if not _is_never_shown(field)]
    stored = {field.name: _plain(field, field.field.prepare_value(field.initial)) for field in fields}
    form.opened_with = json.dumps(stored, ensure_ascii=False)  # type: ignore[attr-defined]
    opened = _opened_with(form)
    if opened is None or is_new:
        return form
    data, clashes = MultiValueDict[str, Any](), []
    data.update(form.data)
    edited = {field.name for field in form if _is_never_shown(field) and field.data}
    unseen = set()
    for field in fields:
        mine, theirs, before = _plain(field, field.data), stored[field.name], opened.get(field.name)
        is_omitted = field.field.widget.value_omitted_from_data(form.data, form.files, field.html_name)
        if type(before) is type(theirs) and theirs not in (before, mine):
            unseen.add(field.name)
        if type(before) is not type(theirs) or is_omitted or mine == before:
            _put(data, field, theirs)
            continue
        edited.add(field.name)
        if theirs in (before, mine) or not field.field.has_changed(field.initial, field.data):
            continue
        if field.name in lists:
            _put(data, field, _merged(before, mine, theirs))
        else:
            clashes.append(field)
    form.data = data
    for field in clashes:
        words = _(
            "This was changed to “%(theirs)s” after you opened the page, so nothing was saved. "
            "What you entered is still here. Save again to use it instead."
        )
        form.add_error(field.name, words % {"theirs": _in_words(field, stored[field.name])})
    pairs = [(name, each) for name, others in (dependents or {}).items() for each in others]
    for own, other in [*pairs, *(pair[::-1] for pair in pairs)]:
        if own in edited and other in unseen:
            words = _(
                "“%(field)s” was changed to “%(theirs)s” after you opened the page, so nothing was saved. "
                "Check that what you entered still fits, and save again."
            )
            theirs = _in_words(form[other], stored[other])
            form.add_error(own, words % {"field": form[other].label, "theirs": theirs})
    return form


def _is_never_shown(field: forms.BoundField) -> bool:
    return isinstance(field.field.widget, forms.PasswordInput | forms.FileInput | forms.HiddenInput)


def _opened_with(form: forms.BaseForm) -> dict[str, Any] | None:
    try:
        opened = json.loads(form.data.get(OPENED_WITH, ""))
    except (ValueError, RecursionError):
        return None
    return opened if isinstance(opened, dict) else None


def _plain(field: forms.BoundField, value: Any) -> Value:
    """The same for a stored value and for what a browser sends back when that is left alone."""
    if isinstance(field.field.widget, forms.CheckboxInput):
        return bool(value)
    if getattr(field.field.widget, "allow_multiple_selected", False):
        return sorted(map(str, value or ()))
    return "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n").strip()


def _put(data: MultiValueDict[str, Any], field: forms.BoundField, value: Value) -> None:
    data.setlist(field.html_name, value if isinstance(value, list) else [str(value)])


def _merged(before: Any, mine: Value, theirs: Value) -> Value:
    old, own, other = map(_entries, (before, mine, theirs))
    kept = [entry for entry in other | own if entry not in old or (entry in own and entry in other)]
    return kept if isinstance(mine, list) else "\n".join(kept)


def _entries(value: Any) -> dict[str, None]:
    return dict.fromkeys(
        str(each).strip() for each in (value.splitlines() if isinstance(value, str) else value)
    )


def _in_words(field: forms.BoundField, value: Value) -> str:
    if isinstance(value, bool):
        return _("on") if value else _("off")
    labels = {str(key): str(label) for key, label in getattr(field.field, "choices", ())}
    words = ", ".join(labels.get(each, each) for each in (value if isinstance(value, list) else [str(value)]))
    return Truncator(words).chars(MOST_QUOTED)


SHOWN_STATE = "shown_state"

register = template.Library()


class StaleButton(Refusal):
    """If the view does not catch it, `RefusalMiddleware` shows it on the button's page."""


@register.simple_tag
def shown_state(*state: object) -> str:
    return format_html('<input type="hidden" name="{}" value="{}">', SHOWN_STATE, _digest(state))


def refuse_if_changed(request: HttpRequest, what: str, *state: object) -> None:
    """`state` is what the form's `{% shown_state %}` was given, as it is now. `what` names it to the user."""
    now = _digest(state)
    if request.POST.get(SHOWN_STATE, now) != now:
        words = _(
            "Nothing was done, because %(what)s changed after you opened the page. "
            "The page is now up to date."
        )
        raise StaleButton(words % {"what": what})


def _digest(state: tuple[object, ...]) -> str:
    """Keyed, since a state can be a secret. A template gives "" where a view gives None."""
    values = json.dumps([each or "" for each in state], default=str, sort_keys=True)
    return salted_hmac("shown state", values, algorithm="sha256").hexdigest()[:16]
