from django.urls import path

from annotation.web.reports import views as reports_views

app_name = "reports"
urlpatterns = [
    path(f"{folder}/<id:pk>/report/{tail}", view, {"of": of}, name=f"{of}{page}")
    for folder, of in (("datasets", "dataset"), ("batches", "batch"))
    for tail, view, page in (
        ("", reports_views.report_page, ""),
        ("turns/", reports_views.turns_page, "_turns"),
        ("file/", reports_views.download, "_file"),
    )
]
