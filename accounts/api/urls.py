from django.urls import path

from accounts.api import account, people, projects

urlpatterns = [
    path("me/", account.Me.as_view(), name="me"),
    path("tokens/", account.TokenList.as_view(), name="tokens"),
    path("tokens/<id:pk>/", account.TokenDetail.as_view(), name="token"),
    path("projects/", projects.ProjectList.as_view(), name="projects"),
    path("projects/<id:project_id>/", projects.ProjectDetail.as_view(), name="project"),
    path("projects/<id:project_id>/audit/", projects.AuditLog.as_view(), name="audit"),
    path("projects/<id:project_id>/members/", people.MemberList.as_view(), name="members"),
    path("projects/<id:project_id>/invitations/", people.InvitationList.as_view(), name="invitations"),
    path("members/<id:pk>/", people.MemberDetail.as_view(), name="member"),
    path("invitations/<id:pk>/", people.InvitationDetail.as_view(), name="invitation"),
    path("invitations/<id:pk>/resend/", people.InvitationResend.as_view(), name="invitation_resend"),
]
