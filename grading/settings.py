"""Settings, read from the environment. docs/configuration.md lists the variables."""

import gc
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP

from grading import settings_utils
from grading.files import get_or_create_secret
from scorer.documents import MAX_FILE_BYTES

# At Python's default of 2,000, collection takes a sixth of the time that a process needs to start.
gc.set_threshold(50_000)

django_stubs_ext.monkeypatch()

# The installation

HOME = Path(settings_utils.get_string("TRAITMARK_HOME") or "~/.traitmark").expanduser().resolve()
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
SECRET_KEY_FILE = HOME / "secret-key"
SECRET_KEY = os.environ.get("TRAITMARK_SECRET_KEY") or get_or_create_secret(SECRET_KEY_FILE)
DEBUG = settings_utils.get_boolean("TRAITMARK_DEBUG")
TIME_ZONE = settings_utils.get_string("TRAITMARK_TIME_ZONE", "UTC")
LANGUAGE_CODE = "en"
MEDIA_ROOT = HOME / "files"
STORAGES = {
    "default": settings_utils.get_storage_settings(),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
WEB_PROCESSES = settings_utils.get_positive_integer("TRAITMARK_WEB_PROCESSES", 2)
METRICS_TOKEN = settings_utils.get_token("TRAITMARK_METRICS_TOKEN")
HEARTBEAT = settings_utils.get_string("TRAITMARK_HEARTBEAT")

PUBLIC_URL = settings_utils.get_string("TRAITMARK_URL").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    _url = urlsplit(PUBLIC_URL)
    if _url.scheme not in ("http", "https") or not _url.hostname or _url.path:
        raise ImproperlyConfigured("TRAITMARK_URL must look like https://essays.example.edu.")
    ALLOWED_HOSTS.append(_url.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

# Frames. The session is the only cookie, and also holds the CSRF secret and the messages. Browsers
# send a cookie to a cross-site frame only over HTTPS.

CSRF_USE_SESSIONS = True
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
SESSION_COOKIE_NAME = "traitmark"
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = True
    SESSION_COOKIE_SAMESITE = "None"
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _url.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.SELF],
}
SILENCED_SYSTEM_CHECKS = [
    "security.W002",  # X-Frame-Options can't name an LMS. The policy's frame-ancestors does.
    "security.W005",  # HSTS for subdomains would bind hosts that aren't ours,
    "security.W021",  # and so would preloading it.
]

# The database

DATABASES: dict[str, dict[str, Any]] = {
    "default": environ.Env.db_url_config(settings_utils.get_string("DATABASE_URL"))
    if settings_utils.get_string("DATABASE_URL")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "traitmark.sqlite3"}
}
DATABASES["default"].update(CONN_MAX_AGE=60, CONN_HEALTH_CHECKS=True)
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        # Each transaction takes the write lock at its start, as a substitute for row locks.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)

# Background work

REDIS_URL = settings_utils.get_string("REDIS_URL")
JOB_LEASE_SECONDS = settings_utils.get_positive_integer("TRAITMARK_LEASE_SECONDS", 60)
JOB_SWEEP_SECONDS = settings_utils.get_positive_integer("TRAITMARK_SWEEP_SECONDS", 5)
SCORING_BATCH_SIZE = settings_utils.get_positive_integer("TRAITMARK_BATCH_SIZE", 16)
RECIPES = Path(settings_utils.get_string("TRAITMARK_RECIPES") or HOME / "recipes").expanduser()
SUBMISSIONS_PER_HOUR = settings_utils.get_positive_integer("TRAITMARK_SUBMISSIONS_PER_HOUR", 600)

# Mail, which is optional

SENDS_MAIL = bool(settings_utils.get_string("TRAITMARK_MAIL_URL"))
if SENDS_MAIL:
    DEFAULT_FROM_EMAIL = settings_utils.get_string("TRAITMARK_MAIL_FROM")
    if not (PUBLIC_URL and DEFAULT_FROM_EMAIL):
        raise ImproperlyConfigured("Mail needs TRAITMARK_URL and TRAITMARK_MAIL_FROM to be set.")
MAILERS = {"default": settings_utils.get_mailer()}

# The web application

INSTALLED_APPS = [
    "grading.core",
    "grading.jobs",
    "grading.accounts",
    "grading.courses",
    "grading.assignments",
    "grading.submissions",
    "grading.imports",
    "grading.reviews",
    "grading.training",
    "grading.fits",
    "grading.dashboard",
    "grading.lti",
    "grading.partners",
    "grading.privacy",
    "grading.operations",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "rest_framework.authtoken",
]
MIDDLEWARE = [
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "grading.core.middleware.SecurityHeadersMiddleware",
    "grading.operations.health_checks.HealthCheckMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "grading.core.middleware.RequestLimitsMiddleware",
    "grading.core.idempotency.IdempotencyMiddleware",
    "grading.lti.middleware.LaunchSessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
ROOT_URLCONF = "grading.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["grading.core.templatetags.core_tags"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "grading.core.forms.FormRenderer"
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

# Fits the largest file, and lets a form redisplay an essay that is far over the length limit.
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_FILE_BYTES + 2**20

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:sign-in"
LOGIN_REDIRECT_URL = "dashboard:home"
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "grading.accounts.tokens.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": [
        "grading.core.api.JSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "grading.core.api.Pagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "grading.core.api.handle_exception",
    # An error may quote a lone surrogate from the request, which must be escaped.
    "UNICODE_JSON": False,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Traitmark API",
    "DESCRIPTION": "Submit essays, read their results, and review and release them.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "logging.Formatter"
            if DEBUG
            else "grading.core.log_redaction.RedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        # Its warnings quote malformed requests.
        "gunicorn.error": {"handlers": [], "level": "ERROR", "propagate": True},
        "grading": {"level": "INFO"},
        "worker": {"level": "INFO"},
    },
}
