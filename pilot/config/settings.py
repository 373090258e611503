"""Django's settings, derived from the PILOT_* variables in `options`."""

from pathlib import Path
from typing import Any

from pilot import __version__
from pilot.config import home
from pilot.config.databases import database_settings
from pilot.config.gateway import MAX_REQUEST_BYTES
from pilot.config.options import Options, read_options

PILOT = read_options(Options)

# In a checkout, its own folders: the copies that an editable install makes go stale.
_PACKAGE = Path(__file__).resolve().parent.parent
PILOT_ASSETS = _PACKAGE.parent if (_PACKAGE.parent / "manage.py").exists() else _PACKAGE / "_assets"

_generated_key = home.prepare(PILOT.home, with_database=not PILOT.database_url)
SECRET_KEY = PILOT.secret_key or _generated_key
DEBUG = False
ALLOWED_HOSTS = [*PILOT.allowed_hosts, "localhost", "127.0.0.1", "[::1]"]
DATABASES = {"default": database_settings(PILOT)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ROOT_URLCONF = "pilot.config.urls"
TIME_ZONE = "UTC"
USE_I18N = False

# Each of these may have `urls`, `handlers` and `chores` modules, which are found by name.
PILOT_APPS = [
    "pilot.jobs",
    "pilot.audit",
    "pilot.access",
    "pilot.intake",
    "pilot.versions",
    "pilot.runs",
    "pilot.sources",
    "pilot.cutover",
    "pilot.durable",
    "pilot.programme",
    "pilot.overview",
    "pilot.upkeep",
    "pilot.web",
]
INSTALLED_APPS = [
    "pilot.config",
    *PILOT_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "template_partials",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "pilot.web.middleware.log_requests",
    "pilot.web.middleware.pages_first",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "pilot.web.middleware.SlashMiddleware",
    "pilot.web.invisible.spell_out_invisible",  # inside the one above, which declares the length
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "pilot.access.proxy.read_proxy_headers",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "pilot.web.middleware.RefusalMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [PILOT_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "pilot.web.context.frame",
            ],
            "builtins": ["django.templatetags.static", "pilot.web.tags.forms", "pilot.web.tags.values"],
            "libraries": {"charts": "pilot.web.tags.charts"},
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [PILOT_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "access.User"
LOGIN_URL = "login"
AUTH_PASSWORD_VALIDATORS = [{"NAME": "pilot.access.passwords.GuessablePasswordValidator"}]
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
SESSION_COOKIE_NAME = "pilot_session"
CSRF_COOKIE_NAME = "pilot_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "pilot.web.errors.csrf_failure"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}
if PILOT.behind_tls_proxy:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]  # a monitor on the same machine need not pass the proxy
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains and preloading bind other services of the domain, so they are the proxy's to set.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# An upload may hold prompts or secrets, so it stays in memory and never becomes a temporary file.
DATA_UPLOAD_MAX_MEMORY_SIZE = FILE_UPLOAD_MAX_MEMORY_SIZE = MAX_REQUEST_BYTES
DATA_UPLOAD_MAX_NUMBER_FILES = 100
DATA_UPLOAD_MAX_NUMBER_FIELDS = 1000
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.MemoryFileUploadHandler"]

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["pilot.access.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "pilot.web.schema.PilotSchema",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "pilot",
    "DESCRIPTION": (
        "Report runs of both sides, read their verdicts, and decide a cutover. Metadata only.\n\n"
        "The example bodies keep to a project of their own, `api-example`. Post its observations first. "
        "A route with an `id` acts on the real object whose id you type."
    ),
    "SORT_OPERATIONS": "pilot.web.examples.page_order",
    "VERSION": __version__,
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "POSTPROCESSING_HOOKS": [],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "pilot.config.logs.JsonFormatter"}},
    # The request log has every status. Django's own line adds something only when it has an exception.
    "filters": {"raised": {"()": "django.utils.log.CallbackFilter", "callback": lambda record: record.exc_info}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "pilot": {"level": PILOT.log_level.upper()},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR", "filters": ["raised"]},
    },
}
