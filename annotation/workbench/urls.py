from django.urls import path

from annotation.workbench import entry_views, preview, views

app_name = "work"
urlpatterns = [
    path("work/<uuid:pk>/", views.label, name="assignment"),
    path("work/<uuid:pk>/draft/", views.autosave, name="autosave"),
    path("work/<uuid:pk>/submit/", views.submit, name="submit"),
    path("work/<uuid:pk>/skip/", views.skip, name="skip"),
    path("work/<uuid:pk>/flag/", views.flag, name="flag"),
    path("work/<id:pk>/", entry_views.home, name="home"),
    path("join/<slug:secret>/", entry_views.join, name="join"),
    path("resume/<slug:key>/", entry_views.resume, name="resume"),
    path("batches/<id:pk>/enter/", entry_views.enter, name="enter"),
    path("batches/<id:pk>/preview/", preview.preview, name="preview"),
]
