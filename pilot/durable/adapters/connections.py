"""A named system that workflows may talk to, and what they may do there."""

import pkgutil
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from pilot.core.errors import RefusedError
from pilot.durable.adapters.faults import Fault, PortError, log_fault
from pilot.durable.adapters.timeouts import HTTP_TIMEOUT_SECONDS, PYTHON_TIMEOUT_SECONDS, SelfTimed
from pilot.durable.options import ConnectionOptions
from pilot.durable.requests import Request, RunShadowRequest, in_sandbox


@dataclass(frozen=True, slots=True)
class Connection:
    """`adapter` is any object with some of the ports' methods. With no `projects`, every project may use it."""

    adapter: object = field(repr=False)
    sandbox: bool = False
    write_comparisons: bool = False
    projects: Collection[str] = ()
    timeout_seconds: float | None = PYTHON_TIMEOUT_SECONDS

    @property
    def limit_seconds(self) -> float | None:
        """For one call of a port. None if the adapter sees to that itself."""
        return None if isinstance(self.adapter, SelfTimed) else self.timeout_seconds


class Permissions(Protocol):
    @property
    def sandbox(self) -> bool: ...

    @property
    def projects(self) -> Collection[str]: ...


def serves(permissions: Permissions, project_id: str) -> bool:
    return not permissions.projects or project_id in permissions.projects


def check_request(request: Request, connections: Mapping[str, Permissions]) -> None:
    """Refuses at the start what a port would refuse later."""
    permissions = connections.get(request.connection)
    if permissions is None or not serves(permissions, request.project_id):
        message = "is not a connection that the settings give this project"
        raise RefusedError("unknown_connection", message, "connection")
    if request.changes_a_system and not permissions.sandbox:
        message = "must be marked as a sandbox, because this workflow changes the system that it runs on"
        raise RefusedError("not_a_sandbox", message, "connection")
    if permissions.sandbox and isinstance(request, RunShadowRequest):
        in_sandbox(request.run)


class LazyAdapter:
    """Builds an adapter on first use, and again after a failure, so that a broken one costs only its own work."""

    def __init__(self, build: Callable[[], object]) -> None:
        self._build = build
        self._lock = threading.Lock()
        self._adapter: object = None

    def __getattr__(self, name: str) -> object:
        with self._lock:
            if self._adapter is None:
                try:
                    self._adapter = self._build()
                except (Exception, SystemExit) as fault:
                    log_fault("an adapter could not be loaded", fault)
        if self._adapter is None:
            raise PortError(Fault.NO_CONNECTION)
        return getattr(self._adapter, name)

    def close(self) -> None:
        if close := getattr(self._adapter, "close", None):
            close()


def connect(settings: ConnectionOptions) -> Connection:
    def build() -> object:
        if settings.adapter:
            return pkgutil.resolve_name(settings.adapter)(**settings.options)
        from pilot.durable.adapters.http import HttpAdapter

        return HttpAdapter(
            settings.url,
            settings.token.get_secret_value(),
            timeout_seconds=settings.timeout_seconds or HTTP_TIMEOUT_SECONDS,
            retries=settings.retries,
            max_answer_bytes=settings.max_answer_bytes,
        )

    limit = (settings.timeout_seconds or PYTHON_TIMEOUT_SECONDS) if settings.adapter else None
    return Connection(LazyAdapter(build), settings.sandbox, settings.write_comparisons, settings.projects, limit)
