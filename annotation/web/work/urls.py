from django.urls import path

from annotation.web.work import join as work_join
from annotation.web.work import preview as work_preview
from annotation.web.work import views as work_views

app_name = "work"
urlpatterns = [
    path("work/<uuid:pk>/", work_views.label, name="assignment"),
    path("work/<uuid:pk>/draft/", work_views.autosave, name="autosave"),
    path("work/<uuid:pk>/submit/", work_views.submit, name="submit"),
    path("work/<uuid:pk>/skip/", work_views.skip, name="skip"),
    path("work/<uuid:pk>/flag/", work_views.flag, name="flag"),
    path("work/<id:pk>/", work_join.home, name="home"),
    path("join/<slug:secret>/", work_join.join, name="join"),
    path("resume/<slug:key>/", work_join.resume, name="resume"),
    path("batches/<id:pk>/enter/", work_join.enter, name="enter"),
    path("batches/<id:pk>/preview/", work_preview.preview, name="preview"),
]
