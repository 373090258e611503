"""What a worker runs. Each app registers its own in its `handlers` module."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from pilot.jobs.kinds import JobKind, Payload

Handler = Callable[[Payload], Payload | None]
Task = Callable[[], bool | None]
Service = Callable[[str], AbstractContextManager[Any]]

HANDLERS: dict[str, Handler[Any]] = {}
TASKS: list[tuple[Task, float]] = []
SERVICES: list[Service] = []
# For work that waits in a table of its own: SQL that selects when its oldest item arrived, in nanoseconds.
BACKLOGS: list[str] = []


def handles(kind: JobKind[Payload]) -> Callable[[Handler[Payload]], Handler[Payload]]:
    """A handler does one short, repeatable step. It returns the payload to go on with, or None when it is done."""

    def register(handler: Handler[Payload]) -> Handler[Payload]:
        HANDLERS[kind.name] = handler
        return handler

    return register


def every(seconds: float) -> Callable[[Task], Task]:
    """Every worker runs the task in a thread of its own. A task that returns True has more to do at once."""

    def register(task: Task) -> Task:
        TASKS.append((task, seconds))
        return task

    return register


def while_working(service: Service) -> Service:
    """A context manager that is open for the life of each worker. It is given the worker's name."""
    SERVICES.append(service)
    return service
