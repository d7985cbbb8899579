from django.urls import path

from annotation.quality.adjudication import views

app_name = "adjudication"
urlpatterns = [
    path("batches/<id:pk>/adjudication/", views.queue, name="queue"),
    path("batches/<id:pk>/adjudication/claim/", views.claim, name="claim"),
    path("batches/<id:pk>/adjudication/case/", views.show, name="case"),
    path("batches/<id:pk>/adjudication/settle/", views.settle, name="settle"),
    path("batches/<id:pk>/adjudication/release/", views.release, name="release"),
    path("batches/<id:pk>/adjudication/return/", views.return_work, name="return"),
    path("batches/<id:pk>/adjudication/gold/", views.gold, name="gold"),
    path("batches/<id:pk>/adjudication/example/", views.example, name="example"),
]
