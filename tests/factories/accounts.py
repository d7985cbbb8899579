import re
from datetime import timedelta
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pyotp
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from accounts.models import Membership, SecondFactor, UnsentMail, User
from accounts.second_factor import turn_on
from jobs.periodic import PERIODIC_TASKS

LATER = "450 Try again later"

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


def way_back(client, **query):
    """Goes to the provider, and gives the address that it sends the browser back to."""
    there = urlsplit(client.get(url("openid"), query).url)
    connection = HTTPConnection(there.netloc)
    connection.request("GET", f"{there.path}?{there.query}")
    with connection.getresponse() as response:
        return response.headers["Location"]


def come_in(client, **query):
    return client.get(way_back(client, **query))


def refusal(client, response):
    assert response.url == url("sign_in")
    assert who(client) is None
    return client.get(response.url).text


def retry():
    UnsentMail.objects.update(retry_at=timezone.now())
    PERIODIC_TASKS["retry mail"]()


def add_member(project, role, **fields):
    user = User.objects.create_user(f"{role}-{project.pk}@example.org", is_lead=role == "lead")
    Membership.objects.create(project=project, user=user, role=role, **fields)
    return user
