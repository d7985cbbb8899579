from django.urls import path

from annotation.batches.views import overview

app_name = "batches"
urlpatterns = [
    path("projects/<int:project_id>/", overview.overview, name="overview"),
    path("projects/<int:project_id>/batches/", overview.batch_list, name="list"),
    path("projects/<int:project_id>/batches/new/", overview.batch_list, name="new"),
    path("batches/<int:pk>/", overview.batch_list, name="detail"),
]
