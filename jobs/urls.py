from django.urls import path

from jobs import views

app_name = "jobs"
urlpatterns = [
    path("jobs/<id:pk>/", views.progress, name="progress"),
    path("jobs/<id:pk>/cancel/", views.cancel, name="cancel"),
]
