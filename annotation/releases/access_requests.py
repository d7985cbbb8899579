"""Outsiders' requests for a release, the access that a lead gives, and the mail to leads."""

import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from zipfile import ZipFile

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts.access import LEADS
from accounts.mail import mail_each, mail_is_set_up
from accounts.models import User
from accounts.secrets import hash_secret, new_secret
from annotation.models.releases import AccessRequest, AccessState, Release, ReleaseState
from annotation.releases.ids import released_name
from annotation.releases.lifecycle import lock, open_release, record
from common.refusal import Refusal

TOKEN_PREFIX = "release_"
MOST_SAMPLED = 5
SAMPLE_TURNS = 20
REQUESTS_AN_HOUR_FROM_AN_ADDRESS = 5
REQUESTS_AN_HOUR_FOR_A_RELEASE = 100


class TooManyRequests(Refusal):
    pass


def set_gate(release: Release, *, is_public: bool, terms: str, sample: Sequence[str], actor: User) -> None:
    """`sample` has fresh or source ids. Closing the page takes no one's access away."""
    if is_public and not terms.strip():
        raise Refusal(_("Write the terms that people must accept."))
    sample = [released_name(release, name) for name in sample]
    # Read before the lock is taken: the file may be long.
    chosen = _read_sample(release, list(dict.fromkeys(sample))) if sample else []
    with transaction.atomic():
        lock(release)
        if release.state != ReleaseState.PUBLISHED and (is_public or chosen):
            raise Refusal(_("Only a published release can have a public page."))
        release.is_public, release.terms, release.sample = is_public, terms.strip(), chosen
        release.save(update_fields=["is_public", "terms", "sample"])
        record("release.page_changed", release, actor, public=is_public, sample=len(chosen))


def _read_sample(release: Release, names: list[str]) -> list[dict[str, Any]]:
    """From the release's own file, which is what the scan read."""
    if len(names) > MOST_SAMPLED:
        raise Refusal(_("A sample has at most %(most)d conversations.") % {"most": MOST_SAMPLED})
    found = {}
    decoder = json.JSONDecoder()
    with open_release(release) as file, ZipFile(file).open("data/conversations.jsonl") as lines:
        for line in lines:
            # Each line begins with its id, so the others need no parsing.
            name, _end = decoder.raw_decode(line[:4096].decode(errors="ignore"), len('{"id":'))
            if name in names:
                turns = json.loads(line)["turns"]
                shown = [{"role": turn["role"], "text": turn["text"]} for turn in turns[:SAMPLE_TURNS]]
                found[name] = {"id": name, "turns": shown, "more": len(turns) - len(shown)}
                if len(found) == len(names):
                    return [found[name] for name in names]
    missing = next(name for name in names if name not in found)
    raise Refusal(_("This release has no conversation with the id “%(id)s”.") % {"id": missing})


def terms_digest(release: Release) -> str:
    return hash_secret(release.terms)


@transaction.atomic
def request_access(release: Release, *, stamp: str, address: str, **person: str) -> AccessRequest:
    """`stamp` says which terms the person was shown."""
    lock(release)
    if not release.is_public or release.state != ReleaseState.PUBLISHED:
        raise Refusal(_("This release takes no more requests."))
    if stamp != terms_digest(release):
        raise Refusal(_("The terms changed while you were reading. Read them again, then send the form."))
    origin = salted_hmac("release request", address, algorithm="sha256").hexdigest()
    recent = AccessRequest.objects.filter(created_at__gt=timezone.now() - timedelta(hours=1))
    if (
        recent.filter(origin=origin).count() >= REQUESTS_AN_HOUR_FROM_AN_ADDRESS
        or recent.filter(release=release).count() >= REQUESTS_AN_HOUR_FOR_A_RELEASE
    ):
        raise TooManyRequests(_("There have been too many requests. Try again in an hour."))
    same = release.requests.filter(state=AccessState.WAITING, terms=release.terms, **person).first()
    if same:
        return same
    access = release.requests.create(terms=release.terms, origin=origin, **person)
    record("release.access_requested", release, None, request=access.pk)
    return access


@transaction.atomic
def approve(access: AccessRequest, *, days: int | None, actor: User) -> str:
    """Gives the secret, which is both link and token. Approving again replaces it."""
    lock(access.release)
    if access.release.state != ReleaseState.PUBLISHED:
        raise Refusal(_("This release has been withdrawn, so there is nothing to give access to."))
    secret = TOKEN_PREFIX + new_secret()
    access.expires_at = timezone.now() + timedelta(days=days) if days else None
    _decide(access, AccessState.APPROVED, hash_secret(secret), actor)
    return secret


@transaction.atomic
def deny(access: AccessRequest, *, actor: User) -> bool:
    """Refuses a request that waits, or revokes one that was approved. Gives whether anything changed."""
    lock(access.release)
    access.refresh_from_db()
    if access.state not in (AccessState.WAITING, AccessState.APPROVED):
        return False
    state = AccessState.REFUSED if access.state == AccessState.WAITING else AccessState.REVOKED
    _decide(access, state, "", actor)
    return True


def _decide(access: AccessRequest, state: AccessState, secret_hash: str, actor: User) -> None:
    access.state, access.secret_hash = state, secret_hash
    access.decided_by, access.decided_at = actor, timezone.now()
    access.save()
    record(f"release.access_{state.value}", access.release, actor, request=access.pk)


def find_access(secret: str) -> AccessRequest | None:
    approved = AccessRequest.objects.filter(state=AccessState.APPROVED).select_related("release")
    access = approved.filter(secret_hash=hash_secret(secret)).first()
    return None if access is None or access.has_expired else access


BETWEEN_MAILS = timedelta(minutes=15)


def with_waiting_requests(releases: QuerySet[Release]) -> QuerySet[Release]:
    """Each has their number as `waiting`. A withdrawn release's requests cannot be approved."""
    live = releases.filter(withdrawn_at=None, requests__state=AccessState.WAITING).defer("held")
    return live.annotate(waiting=Count("requests")).order_by("pk")


def mail_leads_about_requests() -> None:
    """A periodic task, so that no visitor waits for a mail server and a flood of requests makes one mail."""
    if not mail_is_set_up():
        return
    now = timezone.now()
    news = AccessRequest.objects.filter(state=AccessState.WAITING, is_mailed=False)
    lately = AccessRequest.objects.filter(mail_tried_at__gt=now - BETWEEN_MAILS).values("release")
    due = Release.objects.filter(pk__in=news.values("release")).exclude(pk__in=lately)
    untried = Q(mail_tried_at=None) | Q(mail_tried_at__lte=now - BETWEEN_MAILS)
    for release in with_waiting_requests(due):
        own = news.filter(release=release)
        # Whoever changes the rows sends the mail.
        if own.filter(untried).update(mail_tried_at=now) and _mail(release):
            own.filter(mail_tried_at=now).update(is_mailed=True)


def _mail(release: Release) -> bool:
    """It has none of the visitor's words, or the public form would be a way to send spam."""
    url = settings.PUBLIC_URL and settings.PUBLIC_URL + reverse("releases:gate", args=[release.pk])
    subject = _("A request for %(release)s waits") % {"release": release}
    leads = release.project.memberships.filter(role__in=LEADS, user__is_active=True)
    context = {"release": release, "url": url}
    users = [lead.user for lead in leads.select_related("user")]
    return mail_each(users, subject, "releases/waiting_mail.txt", context, topic=f"requests/{release.pk}") > 0
