"""Sends every form that a lead can find, as a reload and as an old tab would. A new form must pass."""

import socket
from collections import defaultdict
from contextlib import contextmanager
from copy import deepcopy
from unittest.mock import Mock

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from accounts.models import SentForm
from common.stale_forms import OPENED_WITH, SHOWN_STATE
from tests.support.forms import forms_in
from tests.support.routes import World, all_routes

# What these come filled with is a suggestion for something new. Any other filled form needs `merge_edits`.
ONLY_SUGGEST = {
    "accounts:people",
    "adjudication:example",
    "batches:make_links",
    "batches:new",
    "collect:new",
    "datasets:new",
    "endpoints:list",
    "exports:list",
    "feeds:webhooks",
    "model_labels:new",
    "model_labels:resume",
    "pay:line",
    "platforms:decline",
    "probing:conversation",
    "probing:list",
    "releases:approve",
    "releases:new",
    "training:use_gold",
}
# These make something new, or set what is set already. Any other button needs `{% shown_state %}`.
MAY_ACT_AGAIN = {
    "accounts:revoke_token",
    "adjudication:claim",
    "adjudication:release",
    "chat:try",
    "editor:copy",
    "editor:new",
    "gold:retire",
    "model_labels:suggest",
    "releases:withdraw",
    "work:enter",
    "work:join",
}
TYPED = defaultdict(
    lambda: "Typed", email="typed@example.org", url="https://a.invalid/", number="1", checkbox="on"
)

pytestmark = pytest.mark.one_database


@contextmanager
def undone(client):
    cookies = deepcopy(client.cookies)
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    client.cookies = cookies


def every_form(world, client):
    found = {}
    for name, path in all_routes():
        if not name.startswith("api:") and ":" in name:
            page = client.get(world.address(name, path))
            if page.status_code == 200 and "html" in page["Content-Type"]:
                for form in forms_in(client, page):
                    found.setdefault((form.route, *form.values), form)
    return list(found.values())


def reopened(form):
    forms = forms_in(form.client, form.client.get(form.page))
    return next(each for each in forms if (each.address, each.button) == (form.address, form.button))


def shown(form):
    return {name: values for name, values in form.values.items() if form.kinds[name] != "hidden"}


def changes_to(form):
    for name, values in shown(form).items():
        if form.kinds[name] in ("text", "textarea", "url"):
            yield {name: "".join(values) + "x"}
        elif form.kinds[name] == "number":
            yield {name: int(float(values[0] or 0)) + 1}
        else:
            yield from ({name: option} for option in form.options.get(name, ()) if option not in values)


def an_old_tab_keeps_a_change(form):
    for change in changes_to(form):
        with undone(form.client):
            if reopened(form).send(**change).status_code != 302:
                continue
            changed = shown(reopened(form))
            if changed != shown(form):
                assert form.send().status_code == 302, form.route
                assert shown(reopened(form)) == changed, form.route
                return True
    return False


def with_writes(send):
    with CaptureQueriesContext(connection) as queries:
        reply = send()
    writes = [each["sql"] for each in queries if each["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    return reply, [sql for sql in writes if SentForm._meta.db_table not in sql]


def typed_in(form):
    return {name: TYPED[form.kinds[name]] for name in form.required if form.values[name] in ([], [""])}


def a_reload_repeats_nothing(form):
    """Whether there was anything to repeat."""
    typed = typed_in(form)
    with undone(form.client):
        reply, writes = with_writes(lambda: form.send(**typed))
        if reply.status_code >= 400 or not writes or "Content-Disposition" in reply:
            return False
        if not getattr(form.view, "login_required", True):
            # The middleware leaves these alone, so the browser must be sent on to a page that it can reload.
            assert reply.status_code == 302, form.route
        else:
            reply, writes = with_writes(lambda: form.send(**typed))
            assert (reply.status_code, writes) == (302, []), form.route
        return True


def acts_again_in_a_second_tab(form):
    with undone(form.client):
        form.send()
        return bool(with_writes(lambda: form.send(csrfmiddlewaretoken="of another tab"))[1])


def is_refused(form, **changes):
    with undone(form.client):
        reply, writes = with_writes(lambda: form.send(**typed_in(form), **changes))
        page = form.client.get(reply.url, follow=True) if reply.status_code == 302 else reply
        return not writes and "Nothing was done, because" in page.text


def test_no_form_repeats_or_undoes_an_action(project, lead, page_as, monkeypatch):
    # Some buttons call a model or a platform.
    monkeypatch.setattr(socket, "getaddrinfo", Mock(side_effect=socket.gaierror))
    forms = every_form(World(project, lead), page_as(lead))
    assert len(forms) > 100
    acted = {form.route for form in forms if a_reload_repeats_nothing(form)}
    assert acted >= {"accounts:create_token", "feeds:webhooks", "feeds:rotate", "releases:approve"}
    assert len(acted) > 60
    editing = [form for form in forms if OPENED_WITH in form.values]
    filled = {form.route for form in forms if form not in editing and any(map(any, shown(form).values()))}
    assert filled <= ONLY_SUGGEST
    # A few cannot be saved with one field changed.
    assert sum(map(an_old_tab_keeps_a_change, editing)) >= 18
    buttons = [form for form in forms if form.route in acted and not shown(form)]
    assert {form.route for form in buttons if acts_again_in_a_second_tab(form)} <= MAY_ACT_AGAIN
    guarded = [form for form in forms if SHOWN_STATE in form.values]
    assert [form.route for form in guarded if is_refused(form)] == []
    unchecked = {form.route for form in guarded if not is_refused(form, shown_state="earlier")}
    # The buttons that check it are not the ones that send these forms to their own address.
    assert unchecked == {"datasets:content_warning", "invited:list"}
    assert len(guarded) >= 15
