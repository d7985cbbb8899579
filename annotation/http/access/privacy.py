"""Who may read originals, and who may purge or erase."""

from django.db.models import Q, QuerySet

from accounts.access import LEADS, STAFF
from accounts.models import Membership, User
from datasets.access import datasets_for
from datasets.models import Conversation, Dataset, Upload

_HAS_GRANT = Q(role__in=STAFF, privacy=True)


def erasable_datasets(user: User) -> QuerySet[Dataset]:
    """Those where the user is a lead, or a reviewer with the privacy grant."""
    memberships = Membership.objects.filter(_HAS_GRANT | Q(role__in=LEADS), user=user.pk)
    return Dataset.objects.filter(project__in=memberships.values("project"))


def erasable_conversations(user: User) -> QuerySet[Conversation]:
    return Conversation.objects.ready().filter(dataset__in=erasable_datasets(user)).select_related("dataset")


def unmaskable_conversations(user: User) -> QuerySet[Conversation]:
    projects = Membership.objects.filter(_HAS_GRANT, user=user.pk).values("project")
    return (
        Conversation.objects.ready()
        .filter(dataset__project__in=projects, dataset__deleted_at=None)
        .select_related("dataset")
    )


def led_uploads(user: User) -> QuerySet[Upload]:
    return Upload.objects.filter(dataset__in=datasets_for(user, LEADS)).select_related("dataset__project")
