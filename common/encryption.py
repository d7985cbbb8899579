"""Other services' keys at rest. A copy of the database alone does not open them."""

import base64

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings
from django.utils.translation import gettext as _

from common.refusal import Refusal


class CannotDecrypt(Refusal):
    pass


def _fernet(secret: str) -> Fernet:
    key = HKDF(SHA256(), length=32, salt=None, info=b"turnmark vault").derive(secret.encode())
    return Fernet(base64.urlsafe_b64encode(key))


def _vault() -> MultiFernet:
    # The first encrypts. Either opens, so a vault key can be added later.
    return MultiFernet([_fernet(secret) for secret in (settings.VAULT_KEY, settings.SECRET_KEY) if secret])


def encrypt(text: str) -> str:
    return _vault().encrypt(text.encode()).decode()


def decrypt(sealed: str) -> str:
    try:
        return _vault().decrypt(sealed.encode()).decode()
    except InvalidToken:
        raise CannotDecrypt(
            _(
                "The stored key cannot be opened, because TURNMARK_VAULT_KEY or SECRET_KEY has changed "
                "since it was saved. Put the old value back, or enter the key again."
            )
        ) from None
