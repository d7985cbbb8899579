from csp.constants import UNSAFE_INLINE
from csp.decorators import csp_update
from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from turnmark.health import healthz, readyz
from turnmark.metrics import metrics

# Swagger UI styles its elements inline and draws its icons from data: addresses.
swagger_policy = csp_update({"style-src": ["'self'", UNSAFE_INLINE], "img-src": ["'self'", "data:"]})

QUALITY = ("agreement", "consensus", "adjudication", "gold", "workers")
CROWD = ("launch", "training", "checks", "platforms", "pay", "invited")
FEATURES = (
    *("reports", "releases", "feeds", "endpoints", "probing", "model_labels"),
    *("collect", "collect.donation", "collect.pairs"),
)

api: list[URLPattern | URLResolver] = [
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", swagger_policy(SpectacularSwaggerSplitView.as_view(url_name="api:schema")), name="docs"),
    path("", include("annotation.workbench.api")),
    path("", include("accounts.api.urls")),
    path("", include("jobs.api")),
    path("", include("datasets.api")),
    path("", include("annotation.schemes.api")),
    path("", include("annotation.batches.api")),
    path("", include("annotation.exports.api")),
    *(path("", include(f"annotation.quality.{part}.api")) for part in QUALITY),
    *(path("", include(f"annotation.crowd.{part}.api")) for part in CROWD),
    *(path("", include(f"annotation.{part}.api")) for part in FEATURES),
    path("", include("annotation.collect.chat.api")),
    path("", include("annotation.crowd.platforms.counting_api")),
    path("", include("annotation.privacy.review_api")),
    path("", include("annotation.privacy.erasure_api")),
]

urlpatterns = [
    # Routes are tried in order, so the busiest come first.
    path("", include("annotation.workbench.urls")),
    path("healthz", healthz, name="healthz"),
    path("api/v1/", include((api, "api"))),
    path("", include("annotation.collect.chat.urls")),
    path("readyz", readyz, name="readyz"),
    path("metrics", metrics, name="metrics"),
    path("", include("accounts.urls")),
    path("", include("jobs.urls")),
    path("", include("datasets.urls")),
    path("", include("annotation.schemes.urls")),
    path("", include("annotation.editor.urls")),
    path("", include("annotation.batches.urls")),
    path("", include("annotation.exports.urls")),
    *(path("", include(f"annotation.quality.{part}.urls")) for part in QUALITY),
    path("", include("annotation.crowd.journey.urls")),
    *(path("", include(f"annotation.crowd.{part}.urls")) for part in CROWD),
    *(path("", include(f"annotation.{part}.urls")) for part in FEATURES),
    path("", include("annotation.privacy.urls")),
    path("", include("annotation.privacy.originals_urls")),
]

handler400 = "turnmark.error_pages.bad_request"
handler403 = "turnmark.error_pages.forbidden"
handler404 = "turnmark.error_pages.not_found"
handler500 = "turnmark.error_pages.server_error"
