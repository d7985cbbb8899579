import re
from datetime import timedelta

import pyotp
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from accounts.models import SecondFactor
from accounts.second_factor import turn_on

PASSWORD = "plum-kettle-harbour"
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def url(name, *args):
    return reverse(f"accounts:{name}", args=args)


def link_in(text):
    return re.search(r"/(?:invited|sign-in/link)/[0-9a-f]{40}/", text).group()


def who(client):
    """The address that the browser is signed in with, if any."""
    response = client.get(url("profile"))
    return response.context["user"].email if response.status_code == 200 else None


def sign_in(client, email, password=PASSWORD, **fields):
    return client.post(url("sign_in"), {"username": email, "password": password, **fields})


def with_password(user, password=PASSWORD):
    user.set_password(password)
    user.save()
    return user


class App:
    """A user's authenticator app, with the second factor turned on a half minute ago."""

    def __init__(self, user):
        self.totp = pyotp.TOTP(pyotp.random_base32())
        self.recovery_codes = turn_on(user, key=self.totp.secret, code=self.code())
        SecondFactor.objects.filter(user=user).update(last_step=F("last_step") - 1)

    def code(self, steps=0):
        return self.totp.at(timezone.now() + timedelta(seconds=30 * steps))


def enter_code(client, code):
    return client.post(url("code"), {"code": code})
