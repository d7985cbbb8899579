from django.urls import path

from annotation.crowd.launch import setup_views, views, walk

app_name = "launch"
urlpatterns = [
    path("batches/<id:pk>/study/", views.overview, name="overview"),
    path("batches/<id:pk>/study/funnel/", views.funnel, name="funnel"),
    path("batches/<id:pk>/study/checklist/", views.before_opening, name="checklist"),
    path("batches/<id:pk>/study/pilot/", views.pilot, name="pilot"),
    path("batches/<id:pk>/study/grow/", views.grow, name="grow"),
    path("batches/<id:pk>/study/walk/", walk.walk, name="walk"),
    path("batches/<id:pk>/study/set-up/", setup_views.set_up, name="setup"),
    path("batches/<id:pk>/study/copy/", setup_views.copy, name="copy"),
    path("batches/<id:pk>/study/remove/", setup_views.remove, name="remove"),
    path("batches/<id:pk>/study/consents/", setup_views.consents, name="consents"),
    path("batches/<id:pk>/study/consents.csv", setup_views.download_consents, name="download_consents"),
]
