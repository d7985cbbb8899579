import pytest
from django.core.exceptions import ImproperlyConfigured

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
    for url in ("redis://cache", "rediss://:a%2Fb@[::1]:6380/1?ssl_cert_reqs=required", "redis+socket:///r"):
        assert checked_redis_url(url) == url
