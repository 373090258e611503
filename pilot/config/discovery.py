"""Finds a module of the same name in each of pilot's apps."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from django.conf import settings


def app_modules(name: str) -> list[ModuleType]:
    return [import_module(f"{app}.{name}") for app in settings.PILOT_APPS if find_spec(f"{app}.{name}")]
