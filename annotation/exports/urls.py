from django.urls import path

from annotation.exports import views

app_name = "exports"
urlpatterns = [
    path("projects/<int:project_id>/exports/", views.export_list, name="list"),
    path("exports/<int:pk>/file/", views.download, name="download"),
    path("exports/<int:pk>/delete/", views.delete, name="delete"),
]
