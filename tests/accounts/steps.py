import re

from django.urls import reverse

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
