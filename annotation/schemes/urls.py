from django.urls import path

from annotation.schemes import views

app_name = "schemes"
urlpatterns = [
    path("projects/<id:project_id>/schemes/", views.scheme_list, name="list"),
    path("projects/<id:project_id>/schemes/<slug:key>/", views.codebook, name="codebook"),
    path("projects/<id:project_id>/schemes/<slug:key>/history/", views.history, name="history"),
    path("projects/<id:project_id>/schemes/<slug:key>/yaml/", views.download, name="yaml"),
]
