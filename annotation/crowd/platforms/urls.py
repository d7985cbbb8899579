from django.urls import path

from annotation.crowd.platforms import views

app_name = "platforms"
urlpatterns = [
    path("batches/<id:pk>/study/submissions/", views.review, name="review"),
    path("batches/<id:pk>/study/submissions/sync/", views.sync, name="sync"),
    path("batches/<id:pk>/study/submissions/approve/", views.approve, name="approve"),
    path("batches/<id:pk>/study/prolific-token/", views.token, name="token"),
    path("participations/<id:pk>/return-or-reject/", views.decline, name="decline"),
]
