from django.urls import path

from annotation.collect.pairs import views, worker_views

app_name = "pairs"
urlpatterns = [
    path("batches/<id:pk>/study/pairs/", views.settings, name="settings"),
    path("study/<id:pk>/pair/", worker_views.room, name="room"),
    path("study/<id:pk>/pair/poll/", worker_views.poll, name="poll"),
    path("study/<id:pk>/pair/send/", worker_views.send, name="send"),
]
