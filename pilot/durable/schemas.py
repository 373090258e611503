"""What a request may say: to start an execution, or to list them."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from pilot.core.errors import RefusedError
from pilot.core.records import SafeAutomationRunRef
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef
from pilot.durable.adapters.connections import Permissions, serves
from pilot.durable.outcomes import State
from pilot.durable.requests import POSTED, REQUESTS, AttemptOutcome, Kind, Request
from pilot.web.filters import Id
from pilot.web.paging import PageQuery

_RUN_KEYS = ("project_id", "automation_id", "run_id")
# Kind: (the keys that it needs, those that it may have).
_KEYS = {
    Kind.RUN_SHADOW: (_RUN_KEYS, ("run", "plan_id")),
    Kind.TEST_EXECUTION: (_RUN_KEYS, ("run", "outcome")),
    Kind.CHAIN_SHADOW: (("project_id", "chain_ref", "input_ref"), ("stage_timeout_seconds",)),
}


class NewExecution(Record):
    """A run is named by `run`, or by its three refs. A chain takes `project_id`, `chain_ref` and `input_ref`."""

    kind: Kind
    connection: Annotated[
        OptionalRef, Field(description="Default: `posted` for a run shadow, else the project's only sandbox.")
    ] = ""
    project_id: OptionalRef = ""
    automation_id: OptionalRef = ""
    run_id: OptionalRef = ""
    run: SafeAutomationRunRef | None = None
    plan_id: OptionalRef = ""
    outcome: AttemptOutcome | None = None
    chain_ref: OptionalRef = ""
    input_ref: OptionalRef = ""
    stage_timeout_seconds: Annotated[float, Field(strict=True, gt=0, le=86_400)] | None = None

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        needed, optional = _KEYS[self.kind]
        for key, value in vars(self).items():
            if value and key not in ("kind", "connection", *needed, *optional):
                raise RefusedError("wrong_kind", f"must be left out when kind is {self.kind}", key)
        for key in needed:
            if self.run and getattr(self, key) not in ("", getattr(self.run, key)):
                raise RefusedError("run_conflict", f"must be the same as run.{key}", key)
            if not (self.run or getattr(self, key)):
                raise RefusedError("required", f"is required when kind is {self.kind}", key)
        return self

    @property
    def project_ref(self) -> str:
        return self.run.project_id if self.run else self.project_id

    def request(self, connections: Mapping[str, Permissions]) -> Request:
        needed, optional = _KEYS[self.kind]
        values: dict[str, Any] = {key: getattr(self, key) for key in needed}
        if self.kind is not Kind.CHAIN_SHADOW:
            values = {"run": values}
        values |= {key: getattr(self, key) for key in optional if getattr(self, key)}
        values["connection"] = self.connection or self._default_connection(connections)
        return REQUESTS[self.kind].model_validate(values)

    def _default_connection(self, connections: Mapping[str, Permissions]) -> str:
        if self.kind is Kind.RUN_SHADOW:
            return POSTED
        sandboxes = [
            name
            for name, permissions in connections.items()
            if permissions.sandbox and serves(permissions, self.project_ref)
        ]
        if not sandboxes:
            message = "must be marked as a sandbox, and PILOT_CONNECTIONS gives this project none"
            raise RefusedError("not_a_sandbox", message, "connection")
        if len(sandboxes) > 1:
            raise RefusedError("required", "is required, because the project has several sandboxes", "connection")
        return sandboxes[0]


class ExecutionQuery(PageQuery):
    project_id: OptionalRef = ""
    automation_id: OptionalRef = ""
    run_id: OptionalRef = ""
    run: Annotated[Id | None, Field(description="The server's own id of a run.")] = None
    kind: Kind | None = None
    state: State | None = None
