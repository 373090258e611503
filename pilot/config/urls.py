"""Joins each app's `urlpatterns` (pages) and `api_patterns` (under /api/v1/)."""

from django.urls import include, path

from pilot.config.discovery import app_modules

_modules = app_modules("urls")

urlpatterns = [
    path("api/v1/", include(([route for urls in _modules for route in getattr(urls, "api_patterns", [])], "api"))),
    *(route for urls in _modules for route in getattr(urls, "urlpatterns", [])),
]

handler400 = "pilot.web.errors.bad_request"
handler403 = "pilot.web.errors.forbidden"
handler404 = "pilot.web.errors.not_found"
handler500 = "pilot.web.errors.server_error"
