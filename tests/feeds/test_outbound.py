from ipaddress import ip_address

import httpx
import pytest
from django.core.exceptions import ImproperlyConfigured

from common import outbound
from common.refusal import Refusal
from turnmark.proxy import private_allowances


def test_only_public_addresses_pass_by_default(settings):
    settings.ALLOW_PRIVATE = []
    private = "127.0.0.1 10.1.2.3 192.168.0.9 169.254.0.9 100.64.0.9 0.0.0.0 224.0.0.9 ::1 :: fd00::9 fe80::9"
    disguised = "::ffff:10.1.2.3 64:ff9b::10.1.2.3 2002:a01:203:: ::10.1.2.3"
    assert [
        each for each in f"{private} {disguised}".split() if outbound.is_permitted("a", ip_address(each))
    ] == []
    assert all(outbound.is_permitted("a", ip_address(each)) for each in ("93.184.216.34", "2606:2800::1"))


def test_the_address_is_checked_at_each_connection_and_looked_up_once(receiver, settings):
    asked = []

    def resolver(host, port):
        asked.append(host)
        return ["127.0.0.1"]

    def post(host):
        with outbound.client(resolver=resolver) as client:
            return client.post(f"http://{host}:{receiver.server_port}/", content=b"x")

    settings.ALLOW_PRIVATE = private_allowances("Lab.test, 10.0.0.0/8")
    with pytest.raises(outbound.PrivateAddress, match="TURNMARK_ALLOW_PRIVATE"):
        post("other.test")
    assert receiver.received == []
    assert post("lab.test").status_code == 204
    assert asked == ["other.test", "lab.test"]
    assert receiver.received[0][0]["Host"].startswith("lab.test:")


def test_a_call_ends_at_its_deadline(receiver):
    with outbound.client(timeout=60, within=0.05) as client, pytest.raises(httpx.TimeoutException):
        client.post(f"{receiver.url}/slow", content=b"x")


def test_bad_addresses_and_settings_are_refused_in_words(settings):
    settings.ALLOW_PRIVATE = []
    for url in (
        "ftp://a.test",
        "a.test",
        "http://",
        "http://u:p@a.test",
        "http://a.test:99999",
        "http://[::1]/",
        "http://a..test",
    ):
        with pytest.raises(Refusal):
            outbound.checked_url(url)
    with pytest.raises(ImproperlyConfigured):
        private_allowances("localhost:8000")
