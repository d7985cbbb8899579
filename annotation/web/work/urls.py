from django.urls import path

from annotation.web.work import join, preview, views

app_name = "work"
urlpatterns = [
    path("work/<uuid:pk>/", views.label, name="assignment"),
    path("work/<uuid:pk>/draft/", views.autosave, name="autosave"),
    path("work/<uuid:pk>/submit/", views.submit, name="submit"),
    path("work/<uuid:pk>/skip/", views.skip, name="skip"),
    path("work/<uuid:pk>/flag/", views.flag, name="flag"),
    path("work/<id:pk>/", join.home, name="home"),
    path("join/<slug:secret>/", join.join, name="join"),
    path("resume/<slug:key>/", join.resume, name="resume"),
    path("batches/<id:pk>/enter/", join.enter, name="enter"),
    path("batches/<id:pk>/preview/", preview.preview, name="preview"),
]
