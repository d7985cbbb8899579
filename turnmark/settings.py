"""Settings, all taken from the environment. docs/reference/settings.md lists the variables."""

import os
import re
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from turnmark import __version__
from turnmark.bootstrap import APPS_ROOT, data_dir
from turnmark.bucket_settings import bucket_options
from turnmark.languages import translated_languages
from turnmark.proxy import private_allowances, proxy_networks, public_origin
from turnmark.secret import stored_secret
from turnmark.service_settings import checked_redis_url, database_options

env = environ.Env()


def whole_number(name: str, default: int, *, least: int = 1) -> int:
    value = os.environ.get(name, "").strip() or str(default)
    if not value.isdecimal() or int(value) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number, {least} or more.")
    return int(value)


DATA_DIR = data_dir()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
# Not through `env`, which takes a value that starts with $ for the name of another variable.
SECRET_KEY = os.environ.get("SECRET_KEY") or stored_secret(DATA_DIR / "secret-key")
DEBUG = env.bool("TURNMARK_DEBUG", False)

# Address

PUBLIC_URL = public_origin(_url) if (_url := env.str("TURNMARK_URL", "")) else ""
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *env.list("TURNMARK_HOSTS", default=[])]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(re.sub(r":\d+$", "", urlsplit(PUBLIC_URL).netloc))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
_is_https = PUBLIC_URL.startswith("https://")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _is_https
if _is_https:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = whole_number("TURNMARK_HSTS_DAYS", 180, least=0) * 24 * 3600
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    # Monitors and scripts beside the server ask it directly, and hold no cookie.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$", r"^api/"]
    # HSTS for subdomains, and preloading, would bind hosts that are not Turnmark's to decide for.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Turnmark speaks no TLS itself, so an https address means that there is a proxy.
TRUSTED_PROXIES = proxy_networks(env.str("TURNMARK_PROXIES", "") or ("127.0.0.1,::1" if _is_https else ""))
# No other site learns a secret link. With no-referrer, forms would send `Origin: null` and fail CSRF.
SECURE_REFERRER_POLICY = "same-origin"
# Cookies are shared across ports, so Django's usual names would clash with another local site's.
SESSION_COOKIE_NAME = "turnmark_session"
CSRF_COOKIE_NAME = "turnmark_csrf"
CSRF_FAILURE_VIEW = "turnmark.error_pages.csrf_failure"

# Application

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "accounts",
    "jobs",
    "datasets",
    "annotation",
    "turnmark",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "turnmark.request_metrics.RequestMetricsMiddleware",
    "turnmark.middleware.CompressPagesMiddleware",
    "turnmark.middleware.no_store",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "turnmark.middleware.SlashMiddleware",
    "turnmark.body_limits.BodyLimitMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "accounts.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "accounts.repeated_forms.RepeatedFormMiddleware",
    "accounts.middleware.RefusalMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "turnmark.deleted_work.DeletedWorkMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "turnmark.urls"
WSGI_APPLICATION = "turnmark.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [APPS_ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "common.components",
                "common.stale_forms",
            ],
        },
    }
]
FORM_RENDERER = "turnmark.form_renderer.FormRenderer"
LANGUAGE_CODE = "en"
LOCALE_PATHS = [DATA_DIR / "locale"]
LANGUAGES = [("en", "English"), *translated_languages(LOCALE_PATHS[0])]
if len(LANGUAGES) > 1:
    _after_sessions = MIDDLEWARE.index("django.contrib.sessions.middleware.SessionMiddleware") + 1
    MIDDLEWARE.insert(_after_sessions, "django.middleware.locale.LocaleMiddleware")
TIME_ZONE = env.str("TURNMARK_TIME_ZONE", "") or "UTC"
if TIME_ZONE != "UTC" and TIME_ZONE not in available_timezones():
    raise ImproperlyConfigured("TURNMARK_TIME_ZONE must be like Europe/London.")
USE_TZ = True
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}
# The answers to a conversation of thousands of turns arrive in one request. Most routes take far less: see
# body_limits.py.
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20

# Database

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "turnmark.sqlite3"}
if database_url := env.str("DATABASE_URL", ""):
    database = database_options(database_url)
if "sqlite" in database["ENGINE"]:
    database["CONN_MAX_AGE"] = None
    database["OPTIONS"] = {
        # Without IMMEDIATE, a transaction that reads and then writes fails at once instead of waiting.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
    }
else:
    database["CONN_HEALTH_CHECKS"] = True
    database["OPTIONS"] = {"connect_timeout": 5, **database.get("OPTIONS", {})}
DATABASES = {"default": database}
# None leaves it to turnmark/postgres/base.py.
DB_PREPARE = env.bool("TURNMARK_DB_PREPARE") if env.str("TURNMARK_DB_PREPARE", "") else None

# Files

MEDIA_ROOT = DATA_DIR / "files"
FILE_UPLOAD_PERMISSIONS = 0o600
STATIC_URL = "/static/"
STATICFILES_DIRS = [APPS_ROOT / "static"]
# `turnmark serve` collects hashed, compressed files here. Without it they are served from the source.
STATIC_ROOT = env.str("TURNMARK_STATIC", "") or None
WHITENOISE_USE_FINDERS = WHITENOISE_AUTOREFRESH = not STATIC_ROOT
BUCKET = bucket_options()
STORAGES = {
    "default": {
        "BACKEND": "datasets.stores.bucket.BucketStore" if BUCKET else "datasets.stores.disk.DiskStore",
        "OPTIONS": BUCKET,
    },
    "staticfiles": {
        "BACKEND": "turnmark.server.static_files.QuicklyCompressedStorage"
        if STATIC_ROOT
        else "django.contrib.staticfiles.storage.StaticFilesStorage"
    },
}

# Sign-in and mail

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "accounts:home"
AXES_FAILURE_LIMIT = 8
AXES_COOLOFF_TIME = 0.25
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "turnmark.proxy.client_address"
AXES_USERNAME_FORM_FIELD = "username"
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_VERBOSE = False

OIDC_ISSUER = env.str("TURNMARK_OIDC_ISSUER", "").strip()
OIDC_CLIENT_ID = os.environ.get("TURNMARK_OIDC_CLIENT_ID", "").strip()
OIDC_CLIENT_SECRET = os.environ.get("TURNMARK_OIDC_CLIENT_SECRET", "")
OIDC_NAME = env.str("TURNMARK_OIDC_NAME", "")
if OIDC_ISSUER or OIDC_CLIENT_ID:
    if not re.fullmatch(
        r"(https://[^/?#@\s]+|http://(localhost|127\.0\.0\.1)(:\d+)?)(/[^?#\s]*)?", OIDC_ISSUER
    ):
        raise ImproperlyConfigured("TURNMARK_OIDC_ISSUER must be like https://login.example.edu.")
    if not OIDC_CLIENT_ID:
        raise ImproperlyConfigured("TURNMARK_OIDC_ISSUER needs TURNMARK_OIDC_CLIENT_ID too.")

EMAIL_HOST = env.str("EMAIL_HOST", "")
EMAIL_PORT = whole_number("EMAIL_PORT", 587)
EMAIL_HOST_USER = env.str("EMAIL_HOST_USER", "")
EMAIL_HOST_PASSWORD = os.environ.get("EMAIL_HOST_PASSWORD", "")
EMAIL_USE_SSL = env.bool("EMAIL_USE_SSL", EMAIL_PORT == 465)
EMAIL_USE_TLS = env.bool("EMAIL_USE_TLS", not EMAIL_USE_SSL)
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", "") or "Turnmark <turnmark@localhost>"

# REST

RATE_LIMIT = whole_number("TURNMARK_RATE_LIMIT", 60_000, least=0)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.api.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_THROTTLE_CLASSES": ["accounts.api.throttling.TokenThrottle"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "common.api.pagination.Cursor",
    "DEFAULT_SCHEMA_CLASS": "common.api.schema.ProblemAwareSchema",
    "EXCEPTION_HANDLER": "common.api.problems.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Turnmark",
    "DESCRIPTION": "Import chats, open batches, label turns and pull exports.",
    "VERSION": __version__,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "PATH_CONVERTER_OVERRIDES": {"id": int},
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    # Deep linking puts a link inside each button, which a screen reader cannot reach.
    "SWAGGER_UI_SETTINGS": {"deepLinking": False, "validatorUrl": None},
    "ENUM_NAME_OVERRIDES": {
        "LabelsEnum": "datasets.formats.writer.LABELS",
        "DeliveryState": "annotation.models.feed.DeliveryState",
        "JobState": "jobs.models.JobState",
        "ReleaseState": "annotation.models.releases.ReleaseState",
        "AccessState": "annotation.models.releases.AccessState",
        "BatchState": "annotation.models.batches.BatchState",
        "CollectionWay": "annotation.models.collections.CollectionMode",
        "WayEnum": "annotation.models.pay.PaymentMethod",
    },
}

# Other services

ALLOW_PRIVATE = private_allowances(env.str("TURNMARK_ALLOW_PRIVATE", ""))
VAULT_KEY = os.environ.get("TURNMARK_VAULT_KEY", "")
PROLIFIC_URL = (env.str("TURNMARK_PROLIFIC_URL", "") or "https://api.prolific.com").rstrip("/")
if not re.fullmatch(r"https?://[^?#\s]+", PROLIFIC_URL):
    raise ImproperlyConfigured("TURNMARK_PROLIFIC_URL must be like https://api.prolific.com.")

# Processes

WEB_WORKERS = whole_number("TURNMARK_WEB_WORKERS", min(os.cpu_count() or 1, 4))
WEB_THREADS = whole_number("TURNMARK_WEB_THREADS", 8)
WEB_DB_POOL = whole_number("TURNMARK_DB_POOL", WEB_THREADS, least=0)
JOB_WORKERS = whole_number("TURNMARK_JOB_WORKERS", 1)
JOB_SILENCE_SECONDS = whole_number("TURNMARK_JOB_SILENCE_SECONDS", 45, least=2)
CHAT_THREADS = whole_number("TURNMARK_CHAT_THREADS", 64)

# Jobs

REDIS_URL = checked_redis_url(env.str("REDIS_URL", ""))
# The embedded broker has a file of its own, so that its polling never waits behind an import.
BROKER_FILE = DATA_DIR / "broker.sqlite3"
CELERY_BROKER_URL = REDIS_URL or f"sqla+sqlite:///{BROKER_FILE}"
if REDIS_URL:
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "socket_timeout": 2,
        "socket_connect_timeout": 1,
        "max_retries": 0,
        # A worker that failed to acknowledge a job in Redis would never take another. `requeue_stalled_jobs`
        # redelivers.
        "ack_emulation": False,
    }
CELERY_BROKER_CONNECTION_TIMEOUT = 1
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_DEFAULT_QUEUE = "quick"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
# In memory: there is nothing to remember, and a schedule file can be left broken by a crash.
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"
_requeue_seconds = min(JOB_SILENCE_SECONDS / 3, 15)
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "jobs.sweep", "schedule": _requeue_seconds, "options": {"expires": _requeue_seconds}},
    "periodic": {"task": "jobs.periodic", "schedule": 30, "options": {"expires": 30}},
    "urgent": {"task": "jobs.periodic", "schedule": 5, "args": [True], "options": {"expires": 5}},
}

# Logs and metrics

METRICS_TOKEN = os.environ.get("TURNMARK_METRICS_TOKEN", "").strip()
if METRICS_TOKEN and not re.fullmatch(r"[!-~]{16,}", METRICS_TOKEN):
    raise ImproperlyConfigured("TURNMARK_METRICS_TOKEN must be 16 or more ASCII characters, with no spaces.")
LOG_FORMAT = (env.str("TURNMARK_LOG_FORMAT", "") or "text").lower()
if LOG_FORMAT not in ("text", "json"):
    raise ImproperlyConfigured("TURNMARK_LOG_FORMAT must be text or json.")
LOG_LEVEL = (env.str("TURNMARK_LOG_LEVEL", "") or "WARNING").upper()
if LOG_LEVEL not in ("DEBUG", "INFO", "WARNING", "ERROR"):
    raise ImproperlyConfigured("TURNMARK_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"()": "turnmark.logs.JsonFormatter"},
        "text": {
            "()": "turnmark.logs.PrivateFormatter",
            "fmt": "%(asctime)s %(levelname)s %(name)s %(message)s",
        },
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": LOG_LEVEL},
    "loggers": {
        # At DEBUG these write out requests and their signatures.
        **{name: {"level": "WARNING"} for name in ("boto3", "botocore", "s3transfer")},
        "django": {"handlers": []},
        "django.request": {"level": "ERROR"},
        "turnmark.requests": {"level": LOG_LEVEL if env.str("TURNMARK_LOG_LEVEL", "") else "INFO"},
    },
}
