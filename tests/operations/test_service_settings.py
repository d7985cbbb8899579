import subprocess

import pytest
from celery import Celery
from django.core.exceptions import ImproperlyConfigured

from accounts.api.throttling import impatient_redis
from tests.stack import Redis, free_port
from tests.support.needs import missing
from turnmark.service_settings import checked_redis_url, database_options


@pytest.mark.parametrize(
    ("read", "url"),
    [
        (database_options, "postgres://bob:hunter/2@db/study"),
        (database_options, "postgres://bob:12/hunter@db/study"),
        (database_options, "postgres://bob:hunter@db:54x2/study"),
        (database_options, "postgres://bob:hunter@db:5432"),
        (checked_redis_url, "redis://:hunter/2@cache:6379/0"),
        (checked_redis_url, "redis://:hunter?2@cache:6379/0"),
        (checked_redis_url, "redis://:hunter@cache:63x9/0"),
        (checked_redis_url, "redis://:hunter@cache/study"),
    ],
)
def test_a_mistyped_address_is_refused_without_its_password(read, url):
    with pytest.raises(ImproperlyConfigured, match=r"_URL must be like .* %2F") as refusal:
        read(url)
    assert "hunter" not in str(refusal.value)
    assert refusal.value.__context__ is None


def test_less_usual_addresses_are_taken():
    assert database_options("postgres://bob:a%2Fb@db/study?sslmode=require")["PASSWORD"] == "a/b"
    assert database_options("postgres:///study?user=bob@lab")["NAME"] == "study"
    assert database_options("postgres://bob:a@%2Frun%2Fpostgresql/study")["NAME"] == "study"
    for url in ("redis://cache", "redis://:a%2Fb@[::1]:6380/1", "redis+socket:///r"):
        assert checked_redis_url(url) == url


@pytest.mark.parametrize("option", ["ssl_cert_reqs=requierd", "ssl_ca_certs=/no/such/file"])
def test_a_mistyped_tls_option_is_named(option):
    with pytest.raises(ImproperlyConfigured, match=f"In REDIS_URL, {option.partition('=')[0]} must be"):
        checked_redis_url(f"rediss://cache?{option}")


def test_every_redis_client_checks_the_certificate_and_its_name(tmp_path):
    def through_broker(url):
        with Celery(broker=url, set_as_current=False) as app, app.connection_for_write() as link:
            link.ensure_connection(max_retries=0)

    if not Redis.find():
        missing("Redis")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=t "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out own.pem"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    port, own = free_port(), tmp_path / "own.pem"
    files = ["--tls-cert-file", own, "--tls-key-file", tmp_path / "key.pem"]
    with Redis("--tls-port", port, "--tls-auth-clients", "no", *files):
        for connect in (through_broker, lambda url: impatient_redis(f"{url}&socket_timeout=30").ping()):
            for address in (f"127.0.0.1:{port}/0", f"localhost:{port}/0?ssl_ca_certs={own}"):
                with pytest.raises(Exception, match="CERTIFICATE_VERIFY_FAILED"):
                    connect(checked_redis_url(f"rediss://{address}"))
            for option in (f"ssl_ca_certs={own}", "ssl_cert_reqs=CERT_NONE"):
                connect(checked_redis_url(f"rediss://127.0.0.1:{port}/0?{option}"))
