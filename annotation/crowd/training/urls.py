from django.urls import path

from annotation.crowd.training import lead_views, preview, views

LEAD = "batches/<id:pk>/study/training/"
EXERCISE = "study/<id:pk>/exercises/<slug:stamp>/"

app_name = "training"
urlpatterns = [
    path("study/<id:pk>/instructions/", views.instructions, name="instructions"),
    path("study/<id:pk>/practice/", views.practice, name="practice"),
    path("study/<id:pk>/qualification/", views.qualification, name="qualification"),
    path(EXERCISE, views.exercise, name="exercise"),
    path(f"{EXERCISE}draft/", views.autosave, name="autosave"),
    path(f"{EXERCISE}submit/", views.submit, name="submit"),
    path(LEAD, lead_views.manage, name="manage"),
    path(f"{LEAD}read/", lead_views.read, name="read"),
    path(f"{LEAD}preview/", preview.preview, name="preview"),
    path(f"{LEAD}download/", lead_views.download, name="download"),
    path(f"{LEAD}from-file/", lead_views.use_file, name="use_file"),
    path(f"{LEAD}from-gold/", lead_views.use_gold, name="use_gold"),
    path(f"{LEAD}shipped/", lead_views.use_shipped, name="use_shipped"),
    path(f"{LEAD}workers/<id:worker>/", lead_views.qualify, name="qualify"),
]
