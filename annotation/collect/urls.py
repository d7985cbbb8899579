from django.urls import path

from annotation.collect import views

app_name = "collect"
urlpatterns = [
    path("projects/<id:project_id>/collect/", views.new, name="new"),
    path("collections/<id:pk>/intake/", views.intake, name="intake"),
    path("collections/<id:pk>/retry/", views.retry, name="retry"),
]
