from csp.constants import UNSAFE_INLINE
from csp.decorators import csp_update
from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from turnmark.health import healthz, readyz
from turnmark.metrics import metrics

# Swagger UI styles its elements inline and draws its icons from data: addresses.
swagger_policy = csp_update({"style-src": ["'self'", UNSAFE_INLINE], "img-src": ["'self'", "data:"]})

api: list[URLPattern | URLResolver] = [
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", swagger_policy(SpectacularSwaggerSplitView.as_view(url_name="api:schema")), name="docs"),
    path("", include("annotation.api.urls")),
    path("", include("accounts.api.urls")),
    path("", include("jobs.api")),
    path("", include("datasets.api.datasets")),
]

urlpatterns = [
    # Routes are tried in order, so the busiest come first.
    path("", include("annotation.web.urls")),
    path("healthz", healthz, name="healthz"),
    path("api/v1/", include((api, "api"))),
    path("readyz", readyz, name="readyz"),
    path("metrics", metrics, name="metrics"),
    path("", include("accounts.urls")),
    path("", include("jobs.urls")),
    path("", include("datasets.urls")),
]

handler400 = "turnmark.error_pages.bad_request"
handler403 = "turnmark.error_pages.forbidden"
handler404 = "turnmark.error_pages.not_found"
handler500 = "turnmark.error_pages.server_error"
