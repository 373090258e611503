"""Every engine, by the name that a source's `engine` has."""

from typing import Any

from pilot.engines.base import Engine
from pilot.engines.temporal import Temporal

ENGINES: dict[str, type[Engine[Any]]] = {
    "temporal": Temporal,
}
