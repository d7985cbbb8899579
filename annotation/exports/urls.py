from django.urls import path

from annotation.exports import views

app_name = "exports"
urlpatterns = [
    path("projects/<id:project_id>/exports/", views.export_list, name="list"),
    path("exports/<id:pk>/file/", views.download, name="download"),
    path("exports/<id:pk>/delete/", views.delete, name="delete"),
    path("exports/<id:pk>/successor/", views.successor, name="successor"),
]
