from django.db.models import QuerySet

from accounts.access import Roles, visible
from accounts.models import User
from annotation.collect.models import Collection


def collections_for(user: User, roles: Roles) -> QuerySet[Collection]:
    collections = Collection.objects.select_related("study__batch__project", "study__batch__dataset")
    return visible(collections, user, roles, via="study__batch__project")
