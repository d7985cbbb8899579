from django.urls import path

from annotation.model_labels import views

app_name = "model_labels"
urlpatterns = [
    path("batches/<id:pk>/model/", views.overview, name="overview"),
    path("batches/<id:pk>/model/new/", views.new, name="new"),
    path("model-runs/<id:pk>/resume/", views.act, {"action": "resume"}, name="resume"),
    path("model-runs/<id:pk>/delete/", views.act, {"action": "delete"}, name="delete"),
    path("model-runs/<id:pk>/suggestions/", views.act, {"action": "suggest"}, name="suggest"),
]
