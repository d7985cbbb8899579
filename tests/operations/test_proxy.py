import pytest
from django.core.exceptions import ImproperlyConfigured

from turnmark.proxy import client_address, proxy_networks, public_origin


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        ("HTTPS://Turnmark.Example.org:443/", "https://turnmark.example.org"),
        ("https://bücher.example:8443", "https://xn--bcher-kva.example:8443"),
        ("http://[::1]:8000", "http://[::1]:8000"),
    ],
)
def test_the_public_address_is_spelt_as_browsers_spell_it(given, origin):
    assert public_origin(given) == origin


@pytest.mark.parametrize(
    "given", ["example.org", "https://a.org/path", "https://me@a.org", "https://a.org:port", "https://:80"]
)
def test_an_unusable_public_address_is_refused(given):
    with pytest.raises(ImproperlyConfigured, match="TURNMARK_URL"):
        public_origin(given)


def test_a_proxy_must_be_an_address():
    with pytest.raises(ImproperlyConfigured, match="TURNMARK_PROXIES"):
        proxy_networks("nginx")


@pytest.mark.parametrize(
    ("proxies", "peer", "forwarded", "client"),
    [
        ("none", "127.0.0.1", "192.0.2.1", "127.0.0.1"),
        ("127.0.0.1", "198.51.100.9", "192.0.2.1", "198.51.100.9"),
        ("127.0.0.1", "127.0.0.1", "203.0.113.5, 192.0.2.1", "192.0.2.1"),
        ("::1, 10.0.0.0/8", "::ffff:10.1.2.3", "192.0.2.1:4711", "192.0.2.1"),
        ("127.0.0.1", "127.0.0.1", "[2001:db8:0:1::5]:4711", "2001:db8:0:1::"),
        ("127.0.0.1", "127.0.0.1", "unknown", "127.0.0.1"),
    ],
)
def test_only_a_trusted_proxy_names_the_client(rf, settings, proxies, peer, forwarded, client):
    settings.TRUSTED_PROXIES = proxy_networks(proxies)
    assert client_address(rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == client


def test_without_a_proxy_a_header_does_not_lift_a_lockout(client, db, settings):
    settings.AXES_FAILURE_LIMIT = 2
    wrong = {"username": "lead@example.org", "password": "wrong"}
    tries = [client.post("/sign-in/", wrong, HTTP_X_FORWARDED_FOR=f"192.0.2.{n}") for n in range(3)]
    assert [response.status_code == 429 for response in tries] == [False, True, True]
