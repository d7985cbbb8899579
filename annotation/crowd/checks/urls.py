from django.urls import path

from annotation.crowd.checks import views, worker_views

app_name = "checks"
urlpatterns = [
    path("study/<id:pk>/survey/", worker_views.survey, name="survey"),
    path("study/<id:pk>/ask/", worker_views.ask, name="ask"),
    path("batches/<id:pk>/study/questions/", views.inbox, name="inbox"),
    path("participations/<id:pk>/messages/", views.thread, name="thread"),
    path("batches/<id:pk>/study/survey/", views.responses, name="responses"),
    path("batches/<id:pk>/study/survey/responses.csv", views.responses_csv, name="responses_csv"),
    path("batches/<id:pk>/study/survey/edit/", views.edit_survey, name="edit_survey"),
    path("batches/<id:pk>/study/checks/", views.record, name="record"),
]
