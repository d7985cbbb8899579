"""Where a refusal that no view catches is shown."""

import pytest
from django.contrib.auth.decorators import login_not_required
from django.contrib.messages import get_messages
from django.urls import path

from common.forms import refusal_returns_to
from common.refusal import Refusal

pytestmark = [pytest.mark.urls(__name__), pytest.mark.django_db]

PAGE = {"Accept": "text/html"}


@login_not_required
def refuse(request, to=None):
    if to:
        refusal_returns_to(request, to)
    raise Refusal("Not now.")


urlpatterns = [
    path("plain/", refuse),
    path("named/", refuse, {"to": "/list/"}),
    path("itself/", refuse, {"to": "/itself/"}),
]


def told(reply):
    return [(message.level_tag, message.message) for message in get_messages(reply.wsgi_request)]


@pytest.mark.parametrize("method", ["get", "post"])
@pytest.mark.parametrize("headers", [{}, PAGE | {"Referer": "http://testserver/form/"}])
def test_a_refusal_returns_to_the_page_that_the_view_named(client, method, headers):
    reply = getattr(client, method)("/named/", headers=headers)
    assert (reply.status_code, reply.url, told(reply)) == (302, "/list/", [("error", "Not now.")])


@pytest.mark.parametrize(
    ("referer", "page"),
    [
        ("http://testserver/form/", "/form/"),
        ("", "/"),
        ("https://elsewhere.invalid/form/", "/"),
        ("http://testserver//elsewhere.invalid/", "/"),
    ],
)
@pytest.mark.parametrize(("headers", "onward"), [(PAGE, "Location"), ({"HX-Request": "true"}, "HX-Redirect")])
def test_otherwise_it_returns_to_the_forms_page_on_this_site(client, referer, page, headers, onward):
    reply = client.post("/plain/", headers=headers | {"Referer": referer})
    assert (reply[onward], told(reply)) == (page, [("error", "Not now.")])


@pytest.mark.parametrize(
    ("method", "address", "headers"),
    [("post", "/plain/", {}), ("get", "/plain/", PAGE), ("get", "/itself/", PAGE)],
)
def test_no_redirect_passes_for_a_scripts_success_or_goes_in_a_circle(client, method, address, headers):
    client.raise_request_exception = False
    assert getattr(client, method)(address, headers=headers).status_code == 500
