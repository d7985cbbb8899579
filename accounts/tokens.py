"""API tokens, of users and of scripts that label."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.models import Annotator, ApiToken, User
from accounts.secrets import hash_secret, new_secret


@transaction.atomic
def issue_token(owner: User | Annotator, *, name: str) -> str:
    secret = f"tm_{new_secret()}"
    user, annotator = (owner, None) if isinstance(owner, User) else (None, owner)
    ApiToken.objects.create(
        user=user, annotator=annotator, name=name, prefix=secret[:9], secret_hash=hash_secret(secret)
    )
    audit.record("token.issued", project=annotator.project if annotator else None, actor=user, target=name)
    return secret


@transaction.atomic
def revoke_token(token: ApiToken, *, actor: User) -> None:
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        project = token.annotator.project if token.annotator else None
        audit.record("token.revoked", project=project, actor=actor, target=token.name)


def find_token(secret: str) -> ApiToken | None:
    live = ApiToken.objects.select_related("user", "annotator").filter(revoked_at=None)
    token = live.filter(secret_hash=hash_secret(secret)).first()
    if token is None or (token.user and not token.user.is_active):
        return None
    now = timezone.now()
    # To the minute, so that a busy client's reads do not all become writes.
    if token.last_used_at is None or now - token.last_used_at > timedelta(minutes=1):
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    return token
