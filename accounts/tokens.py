"""API tokens, of users and of scripts that label."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Annotator, ApiToken, User
from accounts.secrets import hash_secret, new_secret
from common.refusal import Refusal

MOST_DAYS = 3650


@transaction.atomic
def issue_token(
    owner: User | Annotator, *, name: str, read_only: bool = False, days: int | None = None
) -> str:
    """Without `days`, it works until it is revoked."""
    secret = f"tm_{new_secret()}"
    user, annotator = (owner, None) if isinstance(owner, User) else (None, owner)
    ApiToken.objects.create(
        user=user,
        annotator=annotator,
        name=name,
        prefix=secret[:9],
        secret_hash=hash_secret(secret),
        is_read_only=read_only,
        expires_at=None if days is None else timezone.now() + timedelta(days=days),
    )
    audit.record("token.issued", project=annotator.project if annotator else None, actor=user, target=name)
    return secret


@transaction.atomic
def derive_token(
    parent: ApiToken, *, name: str, read_only: bool, days: int | None = None
) -> tuple[ApiToken, str]:
    """It ends with its parent, so a token that leaked cannot be used to outlive its own revocation."""
    if parent.parent_id or parent.user is None:
        raise Refusal(_("Only a token from the Account page or the command line can make others."))
    if not ApiToken.objects.select_for_update().filter(pk=parent.pk, revoked_at=None).values_list("pk"):
        raise Refusal(_("This token has been revoked."))
    secret = issue_token(parent.user, name=name, read_only=read_only, days=days)
    token = ApiToken.objects.get(secret_hash=hash_secret(secret))
    token.parent = parent
    token.expires_at = min(filter(None, (token.expires_at, parent.expires_at)), default=None)
    token.save(update_fields=["parent", "expires_at"])
    return token, secret


@transaction.atomic
def revoke_token(token: ApiToken, *, actor: User) -> None:
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        token.children.filter(revoked_at=None).update(revoked_at=timezone.now())
        project = token.annotator.project if token.annotator else None
        audit.record("token.revoked", project=project, actor=actor, target=token.name)


def find_token(secret: str) -> ApiToken | None:
    """Also one that has expired, so that its holder can be told."""
    live = ApiToken.objects.select_related("user", "annotator").filter(revoked_at=None)
    token = live.filter(secret_hash=hash_secret(secret)).first()
    if token is None or (token.user and not token.user.is_active):
        return None
    now = timezone.now()
    # To the minute, so that a busy client's reads do not all become writes.
    is_stale = token.last_used_at is None or now - token.last_used_at > timedelta(minutes=1)
    if is_stale and not token.expired:
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    return token
