from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from accounts.views import account, invitations, people, projects, second_factor, sign_in

app_name = "accounts"
urlpatterns = [
    path("", projects.home, name="home"),
    path("sign-in/", sign_in.SignIn.as_view(), name="sign_in"),
    path("sign-in/code/", sign_in.code, name="code"),
    path("sign-in/openid/", sign_in.openid_start, name="openid"),
    path("sign-in/openid/return/", sign_in.openid_return, name="openid_return"),
    path("sign-in/openid/connect/", sign_in.openid_connect, name="openid_connect"),
    path("sign-in/reset/", sign_in.reset_password, name="reset"),
    path("sign-in/link/<str:secret>/", sign_in.sign_in_link, name="sign_in_link"),
    # Open to all, or a lapsed session would be sent to sign in and then back here.
    path("sign-out/", login_not_required(LogoutView.as_view()), name="sign_out"),
    path("invited/<str:secret>/", invitations.invitation, name="invitation"),
    path("account/", account.profile, name="profile"),
    path("account/password/", account.password, name="password"),
    path("account/second-factor/", second_factor.manage, name="second_factor"),
    path("account/tokens/", account.create_token, name="create_token"),
    path("account/tokens/<id:pk>/revoke/", account.revoke_token, name="revoke_token"),
    path("projects/<id:project_id>/rename/", projects.rename, name="rename"),
    path("projects/<id:project_id>/audit/", projects.audit_log, name="audit"),
    path("projects/<id:project_id>/people/", people.people, name="people"),
    path("members/<id:pk>/", people.member, name="member"),
    path("members/<id:pk>/remove/", people.remove_member, name="remove_member"),
    path("members/<id:pk>/sign-in-link/", people.member_link, name="member_link"),
    path("invitations/<id:pk>/resend/", people.resend_invitation, name="resend_invitation"),
    path("invitations/<id:pk>/revoke/", people.revoke_invitation, name="revoke_invitation"),
]
