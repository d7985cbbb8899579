from django.urls import path

from annotation.probing import views

app_name = "probing"
urlpatterns = [
    path("datasets/<id:pk>/probes/", views.of_dataset, name="list"),
    path("conversations/<id:pk>/probe/", views.of_conversation, name="conversation"),
    path("probes/<id:pk>/", views.detail, name="detail"),
    path("probes/<id:pk>/resume/", views.resume, name="resume"),
]
