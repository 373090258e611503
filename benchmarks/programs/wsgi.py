"""pilot's WSGI application, with the baselines' routes after its own."""

from importlib import import_module

from pilot.config.wsgi import application

import_module("pilot.config.urls").urlpatterns.extend(import_module("benchmarks.programs.baselines").urlpatterns)

__all__ = ["application"]
