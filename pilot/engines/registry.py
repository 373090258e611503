"""Every engine, by the name that a source's `engine` has."""

from typing import Any

from pilot.engines.base import Engine

ENGINES: dict[str, type[Engine[Any]]] = {}
