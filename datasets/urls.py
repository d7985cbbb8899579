from django.urls import path

from datasets.views import browsing, content_warnings, conversations, drafts, managing, uploads

app_name = "datasets"
urlpatterns = [
    path("projects/<id:project_id>/datasets/", browsing.dataset_list, name="list"),
    path("projects/<id:project_id>/datasets/new/", uploads.new_dataset, name="new"),
    path("datasets/<id:pk>/", browsing.dataset_detail, name="detail"),
    path("datasets/<id:pk>/files/", uploads.add_files, name="add_files"),
    path("datasets/<id:pk>/settings/", managing.dataset_settings, name="settings"),
    path("datasets/<id:pk>/delete/", managing.delete, name="delete"),
    path("datasets/<id:pk>/retry/", uploads.retry, name="retry"),
    path("previews/<id:pk>/", drafts.preview, name="draft"),
    path("previews/<id:pk>/reading/", drafts.change, name="change_draft"),
    path("previews/<id:pk>/import/", drafts.confirm, name="import_draft"),
    path("previews/<id:pk>/discard/", drafts.discard, name="discard_draft"),
    path("uploads/<id:pk>/", uploads.report, name="upload"),
    path("uploads/<id:pk>/report.csv", uploads.report_file, name="report_file"),
    path("conversations/<id:pk>/", conversations.conversation, name="conversation"),
    path("conversations/<id:pk>/content-warning/", content_warnings.change_warning, name="content_warning"),
]
