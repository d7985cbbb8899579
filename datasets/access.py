"""Leads write; leads and reviewers read."""

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import LEADS, STAFF, Roles, signed_in, visible
from accounts.models import User
from datasets.models import Conversation, Dataset, ImportDraft, Upload


def datasets_for(user: User, roles: Roles = STAFF) -> QuerySet[Dataset]:
    return visible(Dataset.objects.all(), user, roles)


def dataset_or_404(request: HttpRequest, pk: int, roles: Roles = STAFF) -> Dataset:
    return get_object_or_404(datasets_for(signed_in(request), roles), pk=pk)


def uploads_for(user: User) -> QuerySet[Upload]:
    uploads = Upload.objects.filter(dataset__deleted_at=None).select_related("job")
    return visible(uploads, user, STAFF, via="dataset__project")


def drafts_for(user: User) -> QuerySet[ImportDraft]:
    """Their previews are not masked, so even another lead may not see them."""
    return visible(ImportDraft.objects.filter(created_by=user.pk).order_by("pk"), user, LEADS)


def conversations_for(user: User) -> QuerySet[Conversation]:
    conversations = Conversation.objects.ready().filter(dataset__deleted_at=None)
    return visible(conversations, user, STAFF, via="dataset__project")


def led_conversation(user: User, pk: int) -> Conversation:
    return get_object_or_404(conversations_for(user).filter(dataset__in=datasets_for(user, LEADS)), pk=pk)
