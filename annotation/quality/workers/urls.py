from django.urls import path

from annotation.quality.workers import standing, views

app_name = "workers"
urlpatterns = [
    path("batches/<id:pk>/worker-quality/", views.worker_list, name="list"),
    path("batches/<id:pk>/pause-rules/", views.rules, name="rules"),
    path("workers/<id:pk>/", views.detail, name="detail"),
    path("workers/<id:pk>/pause/", views.change_standing, {"verb": standing.pause_worker}, "pause"),
    path("workers/<id:pk>/resume/", views.change_standing, {"verb": standing.resume_worker}, "resume"),
    path("workers/<id:pk>/exclude/", views.change_standing, {"verb": standing.exclude_worker}, "exclude"),
    path("workers/<id:pk>/readmit/", views.change_standing, {"verb": standing.readmit_worker}, "readmit"),
]
