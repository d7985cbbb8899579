from django.db.models import QuerySet

from accounts.access import LEADS, visible
from accounts.models import User
from annotation.crowd.pay.models import Payment


def payments_led_by(user: User) -> QuerySet[Payment]:
    payments = Payment.objects.select_related("study__batch__project", "job")
    return visible(payments, user, LEADS, via="study__batch__project")
