from django.urls import path

from datasets.views import browsing, conversations, managing, uploads

app_name = "datasets"
urlpatterns = [
    path("projects/<int:project_id>/datasets/", browsing.dataset_list, name="list"),
    path("projects/<int:project_id>/datasets/new/", uploads.new_dataset, name="new"),
    path("datasets/<int:pk>/", browsing.dataset_detail, name="detail"),
    path("datasets/<int:pk>/files/", uploads.add_files, name="add_files"),
    path("datasets/<int:pk>/settings/", managing.dataset_settings, name="settings"),
    path("datasets/<int:pk>/delete/", managing.delete, name="delete"),
    path("uploads/<int:pk>/", uploads.report, name="upload"),
    path("uploads/<int:pk>/report.csv", uploads.report_file, name="report_file"),
    path("conversations/<int:pk>/", conversations.conversation, name="conversation"),
]
