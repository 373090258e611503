"""Shadow workflows on DBOS. These names work without Django, and load on first use: only a worker pays for DBOS."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pilot.durable.adapters.http import HttpAdapter
    from pilot.durable.connections import Connection
    from pilot.durable.engine import Engine
    from pilot.durable.faults import Fault, PortError
    from pilot.durable.journal import MemoryJournal
    from pilot.durable.outcomes import Outcome
    from pilot.durable.requests import ChainShadowRequest, RunShadowRequest, TestExecutionRequest

__all__ = [
    "ChainShadowRequest",
    "Connection",
    "Engine",
    "Fault",
    "HttpAdapter",
    "MemoryJournal",
    "Outcome",
    "PortError",
    "RunShadowRequest",
    "TestExecutionRequest",
]

_MODULES = {
    "ChainShadowRequest": "requests",
    "Connection": "connections",
    "Engine": "engine",
    "Fault": "faults",
    "HttpAdapter": "adapters.http",
    "MemoryJournal": "journal",
    "Outcome": "outcomes",
    "PortError": "faults",
    "RunShadowRequest": "requests",
    "TestExecutionRequest": "requests",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
