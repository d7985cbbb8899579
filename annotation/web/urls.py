from django.urls import include, path

# Routes are tried in order, so the busiest come first.
urlpatterns = [
    path("", include("annotation.web.work.urls")),
    path("", include("annotation.web.collections.urls")),
    path("", include("annotation.web.studies.urls")),
    path("", include("annotation.web.batches.urls")),
    path("", include("annotation.web.schemes.urls")),
    path("", include("annotation.web.quality.urls")),
    path("", include("annotation.web.exports.urls")),
    path("", include("annotation.web.reports.urls")),
    path("", include("annotation.web.webhooks.urls")),
    path("", include("annotation.web.llm.urls")),
    path("", include("annotation.web.privacy.urls")),
]
