from django.urls import path

from annotation.editor import starting, views

PROJECT = "projects/<id:project_id>/"
COPY = "working-copies/<id:pk>/"

app_name = "editor"
urlpatterns = [
    # Not under schemes/, where these words could be a scheme's key.
    path(PROJECT + "working-copies/new/", starting.start_empty, name="new"),
    path(PROJECT + "working-copies/import/", starting.import_file, name="import"),
    path(PROJECT + "working-copies/keep/", views.keep_apart, name="keep_apart"),
    path(PROJECT + "schemes/<slug:key>/copy/", starting.start_from, name="copy"),
    path(PROJECT + "schemes/<slug:key>/edit/", starting.open_saved, name="open"),
    path(PROJECT + "schemes/<slug:key>/delete/", starting.delete, name="delete"),
    path(COPY, views.edit, name="edit"),
    path(COPY + "autosave/", views.autosave, name="autosave"),
    path(COPY + "save/", views.save, name="save"),
    path(COPY + "discard/", views.discard, name="discard"),
    path(COPY + "preview/", views.preview, name="preview"),
]
