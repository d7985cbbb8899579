"""Speaks OpenID Connect to the provider that the operator has named. Authlib does the protocol."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.identities import Claims
from common.forms import absolute_url
from common.refusal import Refusal

logger = logging.getLogger(__name__)


def provider_name() -> str:
    """Empty where there is no provider."""
    return (settings.OIDC_NAME or _("your university")) if settings.OIDC_ISSUER else ""


def send_to_provider(request: HttpRequest) -> HttpResponse:
    """The state, the nonce and PKCE's verifier wait in the browser's session."""
    with _failures_refused():
        return _client().authorize_redirect(request, absolute_url(request, reverse("accounts:openid_return")))


def read_return(request: HttpRequest) -> Claims:
    """Who the provider says has come back."""
    with _failures_refused():
        client = _client()
        expected = {
            "iss": {"essential": True, "values": [client.server_metadata["issuer"]]},
            "aud": {"essential": True, "values": [settings.OIDC_CLIENT_ID]},
        }
        token = client.authorize_access_token(request, claims_options=expected)
        signed = person = token["userinfo"]
        # Entra ID, known by its tenant id, says no more at its userinfo endpoint than in the token.
        if not signed.keys() & {"email_verified", "tid"} and "userinfo_endpoint" in client.server_metadata:
            person = client.userinfo(token=token)
        subject = signed["sub"]
        if person["sub"] != subject or not (0 < len(subject) <= 255 and subject.isprintable()):
            raise ValueError("The subject is malformed.")
        name = str(person.get("preferred_username") or person.get("email") or person.get("name") or "")
        return Claims(signed["iss"], subject, _verified_address(person), name[:254])


def _verified_address(person: dict[str, Any]) -> str:
    if "email_verified" in person:
        is_verified = person["email_verified"] is True
    else:
        # Entra ID's optional claim that the owner of the address's domain stands behind the account.
        is_verified = person.get("xms_edov") in (True, "1", "true")
    address = str(person.get("email") or "")
    # Lower case would turn some other letters, such as the kelvin sign, into someone else's address.
    return address.strip().lower() if is_verified and address.isascii() else ""


def _client() -> Any:
    hour = int(time.time() // 3600)
    return _discover(settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET, hour)


@lru_cache(maxsize=1)
def _discover(issuer: str, client_id: str, secret: str, hour: int) -> Any:
    """`hour` makes a key that the provider has withdrawn stop working here too."""
    from authlib.integrations.django_client import OAuth

    # Without `profile`, Entra ID gives no name to show for someone who has no mailbox.
    scope = "openid email profile" if issuer.rstrip("/").endswith("/v2.0") else "openid email"
    client = OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=secret or None,
        server_metadata_url=issuer.rstrip("/") + "/.well-known/openid-configuration",
        client_kwargs={"scope": scope, "code_challenge_method": "S256", "default_timeout": 5},
    )
    client.load_server_metadata()
    return client


@contextmanager
def _failures_refused() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.base_client.errors import MismatchingIssuerError
    from joserfc.errors import JoseError
    from requests import RequestException

    try:
        yield
    except RequestException as error:
        logger.warning("The OpenID Connect provider did not answer: %s", type(error).__name__)
        raise Refusal(
            _("The sign-in service did not answer. Try again later, or use your password.")
        ) from None
    except MismatchingIssuerError:
        raise Refusal(
            _("The provider's issuer differs from TURNMARK_OIDC_ISSUER. Tell whoever runs this server.")
        ) from None
    # The last five come of a reply that lacks a part or has the wrong shape.
    except (
        AuthlibBaseError,
        JoseError,
        AttributeError,
        KeyError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        logger.warning("OpenID Connect failed: %s %.60r", type(error).__name__, getattr(error, "error", ""))
        raise Refusal(
            _("The sign-in was cancelled, took too long or could not be verified. Try again.")
        ) from None
