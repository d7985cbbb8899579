from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from accounts.access import LEADS, membership_or_404, project_context


def account_frame(request: HttpRequest) -> HttpResponse:
    return render(request, "base.html")


def project_frame(request: HttpRequest, project_id: int, section: str) -> HttpResponse:
    membership = membership_or_404(request, project_id, LEADS)
    return render(request, "project_base.html", project_context(membership, section))


app_name = "accounts"
urlpatterns = [
    path("", account_frame, name="home"),
    path("sign-in/", LoginView.as_view(template_name="accounts/sign_in.html"), name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("account/", account_frame, name="profile"),
    path("projects/<int:project_id>/people/", project_frame, {"section": "people"}, name="people"),
    path("projects/<int:project_id>/audit/", project_frame, {"section": "audit"}, name="audit"),
]
