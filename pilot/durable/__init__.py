"""Shadow workflows on DBOS. These names work without Django, and load on first use: only a worker pays for DBOS."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pilot.durable.adapters.connections import Connection
    from pilot.durable.adapters.faults import Fault, PortError
    from pilot.durable.adapters.http import HttpAdapter
    from pilot.durable.engine.engine import Engine
    from pilot.durable.outcomes import Outcome
    from pilot.durable.requests import ChainShadowRequest, RunShadowRequest, TestExecutionRequest
    from pilot.durable.workflows.journal import MemoryJournal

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
    "Connection": "adapters.connections",
    "Engine": "engine.engine",
    "Fault": "adapters.faults",
    "HttpAdapter": "adapters.http",
    "MemoryJournal": "workflows.journal",
    "Outcome": "outcomes",
    "PortError": "adapters.faults",
    "RunShadowRequest": "requests",
    "TestExecutionRequest": "requests",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
