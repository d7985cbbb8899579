from django.urls import include, path

from annotation.web.schemes.views import editor, schemes

schemes_urls = [
    path("projects/<id:project_id>/schemes/", schemes.scheme_list, name="list"),
    path("projects/<id:project_id>/schemes/<slug:key>/", schemes.codebook, name="codebook"),
    path("projects/<id:project_id>/schemes/<slug:key>/history/", schemes.history, name="history"),
    path("projects/<id:project_id>/schemes/<slug:key>/yaml/", schemes.download, name="yaml"),
]


PROJECT = "projects/<id:project_id>/"
COPY = "working-copies/<id:pk>/"

editor_urls = [
    # Not under schemes/, where these words could be a scheme's key.
    path(PROJECT + "working-copies/new/", editor.start_empty, name="new"),
    path(PROJECT + "working-copies/import/", editor.import_file, name="import"),
    path(PROJECT + "working-copies/keep/", editor.keep_apart, name="keep_apart"),
    path(PROJECT + "schemes/<slug:key>/copy/", editor.start_from, name="copy"),
    path(PROJECT + "schemes/<slug:key>/edit/", editor.open_saved, name="open"),
    path(PROJECT + "schemes/<slug:key>/delete/", editor.delete, name="delete"),
    path(COPY, editor.edit, name="edit"),
    path(COPY + "autosave/", editor.autosave, name="autosave"),
    path(COPY + "save/", editor.save, name="save"),
    path(COPY + "discard/", editor.discard, name="discard"),
    path(COPY + "preview/", editor.preview, name="preview"),
]

urlpatterns = [
    path("", include((schemes_urls, "schemes"))),
    path("", include((editor_urls, "editor"))),
]
