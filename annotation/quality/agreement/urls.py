from django.urls import path

from annotation.quality.agreement import views

app_name = "agreement"
urlpatterns = [
    path("batches/<id:pk>/agreement/", views.overview, name="overview"),
    path("batches/<id:pk>/agreement/refresh/", views.refresh, name="refresh"),
    path("batches/<id:pk>/agreement/csv/", views.download, {"kind": "csv"}, name="csv"),
    path("batches/<id:pk>/agreement/json/", views.download, {"kind": "json"}, name="json"),
    path("batches/<id:pk>/agreement/questions/<slug:key>/", views.question_page, name="question"),
    path("batches/<id:pk>/agreement/questions/<slug:key>/turns/", views.turns, name="turns"),
]
