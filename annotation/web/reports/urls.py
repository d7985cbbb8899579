from django.urls import path

from annotation.web.reports import views

app_name = "reports"
urlpatterns = [
    path(f"{folder}/<id:pk>/report/{tail}", view, {"of": of}, name=f"{of}{page}")
    for folder, of in (("datasets", "dataset"), ("batches", "batch"))
    for tail, view, page in (
        ("", views.report_page, ""),
        ("turns/", views.turns_page, "_turns"),
        ("file/", views.download, "_file"),
    )
]
