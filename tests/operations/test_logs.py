import logging

import pytest
from django.db import IntegrityError, OperationalError

from accounts.models import User
from accounts.secrets import new_secret
from turnmark.logs import PrivateFormatter

CHAT = "my name is Wren"


@pytest.fixture
def logged(caplog):
    def log(message, error=None):
        caplog.handler.setFormatter(PrivateFormatter())
        logging.getLogger(__name__).error(message, exc_info=error)
        return caplog.text

    return log


def test_the_secret_in_a_link_is_cut_out(logged):
    assert logged(f"Internal Server Error: /join/{new_secret()}/").strip().endswith("/join/…/")


def test_the_web_server_does_not_quote_a_search(caplog):
    caplog.handler.setFormatter(PrivateFormatter())
    logging.getLogger("gunicorn.error").error("Error handling request %s", "/datasets/1/?q=Wren")
    assert caplog.text == "Error handling request /…\n"


def test_an_exception_and_its_cause_keep_their_place_and_lose_their_words(logged):
    def parse():
        try:
            int(CHAT)
        except ValueError as error:
            raise KeyError(CHAT) from error

    with pytest.raises(KeyError) as caught:
        parse()
    text = logged("Failed", caught.value)
    assert all(word in text for word in ("KeyError", "ValueError", "in parse"))
    assert CHAT not in text


def test_a_database_error_does_not_quote_its_row(logged, lead):
    with pytest.raises(IntegrityError) as caught:
        User.objects.create(email=lead.email)
    assert lead.email not in logged("Failed", caught.value)


def test_an_error_about_the_machine_keeps_its_first_line(logged):
    text = logged("Failed", OperationalError(f"database is locked\nDETAIL: {CHAT}"))
    assert "database is locked" in text
    assert CHAT not in text
