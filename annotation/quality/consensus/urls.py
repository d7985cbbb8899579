from django.urls import path

from annotation.quality.consensus import views

app_name = "consensus"
urlpatterns = [
    path("batches/<id:pk>/consensus/", views.overview, name="overview"),
    path("batches/<id:pk>/consensus/method/", views.method, name="method"),
    path("batches/<id:pk>/consensus/refresh/", views.refresh, name="refresh"),
]
