from django.urls import path

from annotation.endpoints import views

app_name = "endpoints"
urlpatterns = [
    path("projects/<id:project_id>/endpoints/", views.endpoint_list, name="list"),
    path("endpoints/<id:pk>/", views.edit, name="edit"),
    path("endpoints/<id:pk>/test/", views.test, name="test"),
    path("endpoints/<id:pk>/remove/", views.remove, name="remove"),
]
