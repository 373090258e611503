"""Prefect 3, self-hosted or Cloud, by its REST API. Its filters are POSTs that change nothing."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pilot.core.records.vocabulary import ActivityStatus
from pilot.core.times import format_time
from pilot.engines.base import EngineRun, EngineStep, Page, RunAddress, RunStatus
from pilot.engines.http import HttpEngine, HttpSource, Json, page_by_offset, segment, time_in
from pilot.engines.settings import Output

PAGE_SIZE = 200  # the most that Prefect gives
# Task runs reach the server as events, and are recorded some time after their flow has ended.
SETTLES_AFTER = timedelta(minutes=5)
_LONGEST_WAIT = timedelta(hours=1)  # for the end of a task run that is recorded as begun

_STATUSES = {
    "SCHEDULED": RunStatus.QUEUED,
    "PENDING": RunStatus.QUEUED,
    "COMPLETED": RunStatus.COMPLETED,
    "FAILED": RunStatus.FAILED,
    "CRASHED": RunStatus.FAILED,
    "CANCELLED": RunStatus.CANCELLED,
}
_IN_FLIGHT = {
    "operator": "or_",
    "type": {"any_": ["PENDING", "RUNNING", "PAUSED", "CANCELLING"]},
    "name": {"any_": ["Late", "AwaitingRetry", "AwaitingConcurrencySlot"]},
}
_AD_HOC = timedelta(minutes=1)  # a run that nobody scheduled is expected when it is made
_CLOUD = re.compile(r"(https://)api(\.prefect\.cloud)/api/accounts/([^/]+)/workspaces/([^/]+)")
_HASH_OF_ITS_CODE = re.compile(r"-[0-9a-f]{8}$")


class PrefectSource(HttpSource):
    offered = ("artifact", "params")


@dataclass(frozen=True)
class _Listed:
    row: Json
    tasks: list[Json] = field(default_factory=list)
    artifacts: list[Json] = field(default_factory=list)


class _Result(NamedTuple):
    """One way through a flow run, from a start to a final state. A person's retry begins another."""

    state: Json
    attempt: int = 1
    resumed: datetime | None = None
    tasks_from: datetime | None = None  # the start of its last attempt, if that was not the run's first
    tasks_until: datetime | None = None


class Prefect(HttpEngine[PrefectSource]):
    title = "Prefect"
    settings = PrefectSource
    gathers = 25  # Prefect Cloud limits calls by the minute

    def __init__(self, source: PrefectSource) -> None:
        super().__init__(source, source.url if urlsplit(source.url).path else f"{source.url}/api")
        self._flows: dict[str, str] = {}

    def list_runs(self, since: datetime, position: str) -> Page:
        changed = {"operator": "or_", "end_time": {"after_": format_time(since)}, "state": _IN_FLIGHT}
        only = {"flows": {"name": {"any_": names}}} if (names := self.source.exact_pipelines) else {}
        rows, following = self._page("flow_runs", {"flow_runs": changed, **only}, position)
        if unknown := sorted({row["flow_id"] for row in rows} - self._flows.keys()):
            found = self._all("flows", {"flows": {"id": {"any_": unknown}}}, "NAME_ASC")
            self._flows |= {flow["id"]: flow["name"] for flow in found}
        # A subflow is a step of its parent. It is also a run of its own if the file spells out its name.
        named = self.source.named_pipelines
        flows = [(row, self._flows.get(row["flow_id"], "")) for row in rows if row["state"]]
        runs = [_run(row, flow) for row, flow in flows if flow and (flow in named or not row["parent_task_run_id"])]
        return Page([run for run in runs if run], following)

    def gather(self, runs: Sequence[EngineRun]) -> Sequence[EngineRun]:
        ended = [run for run in runs if run.status.is_final]
        outputs = {output for run in ended for output in self.source.settings_of(run.pipeline).outputs}
        ids = {"any_": [run.id for run in ended]}
        tasks, artifacts = defaultdict(list), defaultdict(list)
        for task in self._all("task_runs", {"task_runs": {"flow_run_id": ids}}) if ended else ():
            tasks[task["flow_run_id"]].append(task)
        if keys := sorted(output.name for output in outputs if output.kind == "artifact"):
            for artifact in self._all("artifacts", {"artifacts": {"flow_run_id": ids, "key": {"any_": keys}}}):
                artifacts[artifact["flow_run_id"]].append(artifact)
        return [replace(run, listed=_Listed(run.listed.row, tasks[run.id], artifacts[run.id])) for run in runs]

    def read_run(self, run: EngineRun, outputs: frozenset[Output]) -> Sequence[EngineRun]:
        if not run.status.is_final:
            return [run]
        row = run.listed.row
        results = [_Result(row["state"])]
        if not _ran_straight_through(row):
            states = self.get_if_there("flow_run_states/", params={"flow_run_id": run.id}) or ()
            results = [one for one in _results(states) if _when(one.state) <= run.at] or results
        *earlier, last = [_told(run, result, outputs) for result in results]
        age = datetime.now(UTC) - max(run.at, time_in(row["updated"]) or run.at)
        is_waiting = any(map(_is_unfinished, _tasks_of(run.listed.tasks, results[-1])))
        if is_waiting and age < SETTLES_AFTER:
            last = replace(last, status=RunStatus.RUNNING, at=last.resumed or last.started or last.at)
        return [*earlier, replace(last, is_settled=age > (_LONGEST_WAIT if is_waiting else SETTLES_AFTER))]

    @staticmethod
    def link(source: PrefectSource, run: RunAddress) -> str:
        cloud = _CLOUD.fullmatch(source.url)
        site = cloud.expand(r"\1app\2/account/\3/workspace/\4") if cloud else source.url.removesuffix("/api")
        return f"{source.ui_url or site}/runs/flow-run/{segment(run.trace_id)}"

    def _page(self, kind: str, filters: Json, position: str, sort: str = "ID_DESC") -> tuple[Sequence[Json], str]:
        def fetch(offset: int) -> tuple[Sequence[Json], bool]:
            body = {**filters, "sort": sort, "limit": PAGE_SIZE, "offset": offset}
            rows = self.call("POST", f"{kind}/filter", json=body)
            return rows, len(rows) == PAGE_SIZE

        return page_by_offset(position, fetch, lambda row: row["id"])

    def _all(self, kind: str, filters: Json, sort: str = "ID_DESC") -> list[Json]:
        found, position = dict[str, Json](), ""
        while True:
            rows, position = self._page(kind, filters, position, sort)
            found |= {row["id"]: row for row in rows}
            if not position:
                return list(found.values())


def _run(row: Json, flow: str) -> EngineRun | None:
    state, expected, created = row["state"], time_in(row["expected_start_time"]), time_in(row["created"])
    is_scheduled = row["auto_scheduled"] or (expected and created and abs(expected - created) > _AD_HOC)
    if state["type"] == "CANCELLED" and not row["run_count"] and expected and _when(state) < expected:
        return None  # it was called off before its time
    return EngineRun(
        id=row["id"],
        pipeline=flow,
        status=_status(state),
        at=_when(state),
        version=row["flow_version"] or "",
        scheduled=expected if is_scheduled else None,
        started=time_in(row["start_time"]),
        params=row["parameters"],
        listed=_Listed(row),
    )


def _status(state: Json) -> RunStatus:
    is_late = (state["type"], state["name"]) == ("FAILED", "TimedOut")
    return RunStatus.TIMEOUT if is_late else _STATUSES.get(state["type"], RunStatus.RUNNING)


def _when(state: Json) -> datetime:
    return datetime.fromisoformat(state["timestamp"])


def _ran_straight_through(row: Json) -> bool:
    """If so, its history of states has nothing to add."""
    started = time_in(row["start_time"]) or _when(row["state"])
    return bool(row["run_count"] < 2 and (_when(row["state"]) - started).total_seconds() - row["total_run_time"] < 0.01)


def _results(states: Sequence[Json]) -> Iterator[_Result]:
    """A flow's own retry leaves no final state behind it, only `AwaitingRetry`."""
    pending: _Result | None = None
    attempt, resumed, tasks_from, has_ended, is_starting_over, was_running = 1, None, None, False, False, False
    for state in sorted(states, key=_when):
        if _status(state).is_final:
            if pending:
                yield pending
            pending, has_ended = _Result(state, attempt, resumed, tasks_from), True
        elif has_ended:
            attempt, resumed, tasks_from, has_ended, is_starting_over = 1, _when(state), _when(state), False, True
        elif was_running and state["name"] == "AwaitingRetry":
            attempt, is_starting_over = attempt + 1, True
        was_running = state["type"] == "RUNNING"
        if was_running and is_starting_over:
            tasks_from, is_starting_over = _when(state), False  # by the clock of the machine that runs its tasks
            if pending:
                yield pending._replace(tasks_until=tasks_from)
                pending, resumed = None, tasks_from
    if pending:
        yield pending


def _told(run: EngineRun, result: _Result, outputs: frozenset[Output]) -> EngineRun:
    newest = {
        artifact["key"]: artifact
        for artifact in sorted(run.listed.artifacts, key=lambda artifact: datetime.fromisoformat(artifact["created"]))
        if not result.tasks_until or datetime.fromisoformat(artifact["created"]) < result.tasks_until
    }
    # A task that has no end was cut off with its flow. If that completed, the end is yet to be recorded.
    has_completed = _status(result.state) is RunStatus.COMPLETED
    tasks = [task for task in _tasks_of(run.listed.tasks, result) if not (has_completed and _is_unfinished(task))]
    return replace(
        run,
        status=_status(result.state),
        at=_when(result.state),
        attempt=result.attempt,
        resumed=result.resumed,
        steps=[_step(task) for task in tasks if _has_started(task)],
        outputs={one: _data(newest[one.name]) for one in outputs if one.kind == "artifact" and one.name in newest},
    )


def _tasks_of(tasks: list[Json], result: _Result) -> Iterator[Json]:
    """Each attempt makes its task runs anew, but for those that stand for a subflow, which are numbered."""
    for task in tasks:
        made = datetime.fromisoformat(task["expected_start_time"] or task["created"])
        is_earlier = result.tasks_from and made < result.tasks_from and not task["dynamic_key"].isdecimal()
        if not is_earlier and not (result.tasks_until and made >= result.tasks_until):
            yield task


def _has_started(task: Json) -> bool:
    return task["state_type"] not in (None, "PENDING", "SCHEDULED") or task["state_name"] == "AwaitingRetry"


def _is_unfinished(task: Json) -> bool:
    is_final = _STATUSES.get(task["state_type"], RunStatus.RUNNING).is_final
    return not is_final and task["state_name"] != "NotReady"  # which is for good: what it waits for has failed


def _step(task: Json) -> EngineStep:
    """A run's name is the task's and a part of its key, unless `task_run_name` built one from its arguments."""
    name, _, suffix = task["name"].rpartition("-")
    if not (name and suffix in (task["dynamic_key"], task["dynamic_key"][:3])):
        name = _HASH_OF_ITS_CODE.sub("", task["task_key"])
    status = ActivityStatus.OK if task["state_type"] == "COMPLETED" else ActivityStatus.FAILED
    # Siblings have no index. Each is an item even if it is alone, as another may yet be recorded.
    return EngineStep(name, status, task["id"][-12:], time_in(task["start_time"]), time_in(task["end_time"]))


def _data(artifact: Json) -> Any:
    if artifact["type"] == "table" and isinstance(artifact["data"], str):
        with suppress(ValueError):
            return json.loads(artifact["data"])
    return artifact["data"]
