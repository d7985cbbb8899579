from django.urls import path

from datasets.views import conversations, datasets, drafts, uploads
from datasets.views import conversations as conversations_views

app_name = "datasets"
urlpatterns = [
    path("projects/<id:project_id>/datasets/", datasets.dataset_list, name="list"),
    path("projects/<id:project_id>/datasets/new/", uploads.new_dataset, name="new"),
    path("datasets/<id:pk>/", datasets.dataset_detail, name="detail"),
    path("datasets/<id:pk>/files/", uploads.add_files, name="add_files"),
    path("datasets/<id:pk>/settings/", datasets.dataset_settings, name="settings"),
    path("datasets/<id:pk>/delete/", datasets.delete, name="delete"),
    path("datasets/<id:pk>/retry/", uploads.retry, name="retry"),
    path("previews/<id:pk>/", drafts.preview, name="draft"),
    path("previews/<id:pk>/reading/", drafts.change, name="change_draft"),
    path("previews/<id:pk>/import/", drafts.confirm, name="import_draft"),
    path("previews/<id:pk>/discard/", drafts.discard, name="discard_draft"),
    path("uploads/<id:pk>/", uploads.report, name="upload"),
    path("uploads/<id:pk>/report.csv", uploads.report_file, name="report_file"),
    path("conversations/<id:pk>/", conversations.conversation, name="conversation"),
    path(
        "conversations/<id:pk>/content-warning/", conversations_views.change_warning, name="content_warning"
    ),
]
