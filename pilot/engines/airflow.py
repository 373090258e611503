"""Airflow 2.7 and later, by its REST API. It only GETs, apart from signing in: a POST would enter its audit log."""

import ast
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import Any

from pilot.core.errors import RefusedError
from pilot.core.records.vocabulary import ActivityStatus
from pilot.core.times import format_time
from pilot.engines.base import EngineRun, EngineStep, Graph, Page, RunAddress, RunStatus
from pilot.engines.faults import SourceError, SourceFault
from pilot.engines.http import HttpEngine, HttpSource, Json, page_by_offset, segment, time_in
from pilot.engines.settings import Output, secret_in

PAGE_SIZE = 100  # Airflow's own limit, unless it is set lower

_STATUSES = {"queued": RunStatus.QUEUED, "success": RunStatus.COMPLETED, "failed": RunStatus.FAILED}
_ENDED = ("success", "failed", "skipped", "upstream_failed", "removed")
_WITH_TRIES_AND_NATIVE_XCOMS = (2, 10)
_NOT_MAPPED = -1


class AirflowSource(HttpSource):
    offered = ("step", "params")


class Airflow(HttpEngine[AirflowSource]):
    title = "Airflow"
    settings = AirflowSource

    def __init__(self, source: AirflowSource) -> None:
        super().__init__(source, _site(source.url))
        self._signing_in = threading.Lock()
        self._session = ""
        self._version: tuple[int, ...] = ()

    def list_runs(self, since: datetime, position: str) -> Page:
        self._version = self._version or self._ask_version()
        self.edition = str(self._version[0])
        only = self.source.exact_pipelines or ()
        dag = segment(only[0]) if len(only) == 1 else "~"

        def fetch(offset: int) -> tuple[Sequence[Json], bool]:
            query = {"updated_at_gte": format_time(since), "order_by": "id", "limit": PAGE_SIZE, "offset": offset}
            get = partial(self.call, "GET") if dag == "~" else self.get_if_there  # a DAG may be yet to come
            found = get(f"dags/{dag}/dagRuns", params=query) or {"dag_runs": [], "total_entries": 0}
            return found["dag_runs"], offset + len(found["dag_runs"]) < found["total_entries"]

        rows, following = page_by_offset(position, fetch, lambda row: (row["dag_id"], row["dag_run_id"]))
        return Page([run for row in rows if (run := _run(row))], following)

    def read_run(self, run: EngineRun, outputs: frozenset[Output]) -> Sequence[EngineRun]:
        if not run.status.is_final:
            return [run]
        route = f"dags/{segment(run.pipeline)}/dagRuns/{segment(run.id)}"
        if (tasks := self._tasks(route)) is None:
            return []
        wanted = [output for output in outputs if output.kind == "step"]
        values = {output: value for output in wanted if (value := self._xcom(route, tasks, output)) is not None}
        # Someone may have cleared it since it was listed. It is then listed again.
        is_odd = any(task["state"] not in _ENDED or (time_in(task["end_date"]) or run.at) > run.at for task in tasks)
        if is_odd or (run.status is RunStatus.COMPLETED and len(values) < len(wanted)):
            now = (row := self.get_if_there(route)) and _run(row)
            if not now or (now.status, now.at) != (run.status, run.at):
                return []
        return [*self._first_result(run, route, tasks), replace(run, steps=_steps(tasks), outputs=values)]

    def graph(self, pipeline: str) -> Graph | None:
        if (upstream := self._upstream(pipeline)) is None:
            return None
        if self._version < (3,):
            return Graph(upstream)
        query = {"order_by": "-version_number", "limit": 1}
        newest = self.get_if_there(f"dags/{segment(pipeline)}/dagVersions", params=query)
        return Graph(upstream, _label(newest["dag_versions"] if newest else ()))

    @staticmethod
    def link(source: AirflowSource, run: RunAddress) -> str:
        dag = f"{source.ui_url or _site(source.url)}/dags/{segment(run.pipeline)}"
        return f"{dag}/{'grid?dag_run_id=' if run.edition == '2' else 'runs/'}{segment(run.trace_id)}"

    def call(self, method: str, route: str, **request: Any) -> Any:
        if self._version < (3,):
            return super().call(method, f"api/v1/{route}", **request)
        if not self.source.username:
            return super().call(method, f"api/v2/{route}", **request)
        session = self._signed_in()
        try:
            return self.send(method, f"api/v2/{route}", {"Authorization": session}, **request)
        except SourceError as error:
            if error.fault is not SourceFault.UNAUTHORIZED:
                raise
        return self.send(method, f"api/v2/{route}", {"Authorization": self._signed_in(expired=session)}, **request)

    def _signed_in(self, expired: str = "") -> str:
        with self._signing_in:
            if self._session == expired:
                user = {"username": self.source.username, "password": secret_in(self.source.password_env)}
                self._session = f"Bearer {self.send('POST', 'auth/token', {}, json=user)['access_token']}"
            return self._session

    def _ask_version(self) -> tuple[int, ...]:
        """Each edition answers 404 under the other's prefix, unless a gateway sends that to its sign-in page."""
        try:
            found = self.send("GET", "api/v2/version", self.credentials())
        except SourceError as error:
            if error.fault not in (SourceFault.NOT_FOUND, SourceFault.REDIRECTED, SourceFault.UNEXPECTED):
                raise
            found = self.send("GET", "api/v1/version", self.credentials())
        return tuple(int(part) for part in found["version"].split(".")[:2])

    def _tasks(self, route: str) -> list[Json] | None:
        tasks: dict[tuple[str, int], Json] = {}
        offset, total = 0, 1
        while offset < total:
            found = self.get_if_there(f"{route}/taskInstances", params={"limit": PAGE_SIZE, "offset": offset})
            if found is None:
                return None
            tasks |= {(task["task_id"], task["map_index"]): task for task in found["task_instances"]}
            offset, total = offset + (len(found["task_instances"]) or found["total_entries"]), found["total_entries"]
        if len(tasks) < total:  # Airflow 2 promises no order from one page to the next
            raise SourceError(SourceFault.FAILING)
        return list(tasks.values())

    def _xcom(self, route: str, tasks: list[Json], output: Output) -> Any:
        def value(map_index: int) -> Any:
            is_native = self._version >= _WITH_TRIES_AND_NATIVE_XCOMS
            query = {"map_index": map_index, **({"stringify": "false"} if is_native else {})}
            entry = f"taskInstances/{segment(output.name)}/xcomEntries/{segment(output.key or 'return_value')}"
            found = self.get_if_there(f"{route}/{entry}", params=query)
            return found and _unwrapped(found["value"] if is_native else _from_its_repr(found["value"]))

        own = [task for task in tasks if task["task_id"] == output.name]
        done = sorted(task["map_index"] for task in own if task["state"] == "success")
        return value(_NOT_MAPPED) if done == [_NOT_MAPPED] else [value(index) for index in done] or None

    def _upstream(self, pipeline: str) -> dict[str, list[str]] | None:
        if (found := self.get_if_there(f"dags/{segment(pipeline)}/tasks")) is None:
            return None
        upstream: dict[str, list[str]] = {task["task_id"]: [] for task in found["tasks"]}
        for task in found["tasks"]:
            for later in upstream.keys() & task["downstream_task_ids"]:
                upstream[later].append(task["task_id"])
        return upstream

    def _first_result(self, run: EngineRun, route: str, tasks: list[Json]) -> Iterator[EngineRun]:
        """Clearing changes a run in place. The tries of its tasks still tell how it first ended, but not its XComs."""
        if self._version < _WITH_TRIES_AND_NATIVE_XCOMS or not run.started:
            return
        histories = [self._tries(route, task) for task in tasks]
        # A retry leaves `max_tries` as it is, and clearing raises it.
        cleared = [
            again
            for tries in histories
            for earlier, later in pairwise(tries)
            if earlier["max_tries"] != later["max_tries"]
            and (time_in(earlier["start_date"]) or run.started) < run.started
            and (again := time_in(later["start_date"]))
        ]
        if not cleared:
            return
        cut = min(*cleared, run.started)
        before = [[one for one in tries if (time_in(one["end_date"]) or cut) < cut] for tries in histories]
        firsts = [tries[-1] for tries in before if tries]
        if ends := [step.ended for step in _steps(firsts) if step.ended]:
            yield replace(
                run,
                status=self._outcome(run.pipeline, firsts),
                at=max(ends),
                resumed=min((step.started for step in _steps(firsts) if step.started), default=None),
                version=_label([task["dag_version"] for task in firsts if task.get("dag_version")]),
                steps=_steps(firsts),
            )

    def _tries(self, route: str, task: Json) -> list[Json]:
        if task["try_number"] < 2:
            return [task]
        item = "" if task["map_index"] == _NOT_MAPPED else f"/{task['map_index']}"
        found = self.get_if_there(f"{route}/taskInstances/{segment(task['task_id'])}{item}/tries")
        return sorted(found["task_instances"], key=lambda one: one["try_number"]) if found else [task]

    def _outcome(self, pipeline: str, tasks: list[Json]) -> RunStatus:
        """Airflow judges a run by its last tasks, which may go on after another has failed."""
        failed = {task["task_id"] for task in tasks if task["state"] == "failed"}
        if not failed:
            return RunStatus.COMPLETED
        upstream = self._upstream(pipeline) or {}
        leaves = upstream.keys() - {earlier for those in upstream.values() for earlier in those}
        fine = {task["task_id"] for task in tasks if task["state"] in ("success", "skipped")} - failed
        return RunStatus.COMPLETED if leaves and leaves <= fine else RunStatus.FAILED


def _site(url: str) -> str:
    return url.removesuffix("/api/v1").removesuffix("/api/v2").removesuffix("/home")


def _run(row: Json) -> EngineRun | None:
    """None for a queued run of Airflow 2, which does not say since when."""
    status, started = _STATUSES.get(row["state"], RunStatus.RUNNING), time_in(row["start_date"])
    scheduled = time_in(row["logical_date"])
    at = started or time_in(row.get("queued_at"))
    if status.is_final:
        at = time_in(row["end_date"]) or at or scheduled
    if at is None:
        return None
    return EngineRun(
        id=row["dag_run_id"],
        pipeline=row["dag_id"],
        status=status,
        at=at,
        version=_label(row.get("dag_versions") or ()),
        scheduled=scheduled,
        started=started,
        partition=row.get("partition_key") or "",
        params=row["conf"],
    )


def _label(versions: Sequence[Json]) -> str:
    """As Airflow 3 shows it. A run that spans several versions goes by the newest."""
    return f"v{max(version['version_number'] for version in versions)}" if versions else ""


def _steps(tasks: Sequence[Json]) -> list[EngineStep]:
    steps = []
    for task in tasks:
        state, started, ended = task["state"], time_in(task["start_date"]), time_in(task["end_date"])
        if state == "skipped" and task["try_number"] and started and ended and started < ended:
            status = ActivityStatus.SKIPPED  # it ran, and skipped itself
        elif state == "success":
            status = ActivityStatus.OK
        elif state == "failed" or (state and state not in _ENDED and started):
            status = ActivityStatus.FAILED
        else:
            continue
        item = "" if task["map_index"] == _NOT_MAPPED else str(task["map_index"])
        steps.append(EngineStep(task["task_id"], status, item, started, ended))
    return steps


def _from_its_repr(text: str | None) -> Any:
    """Before 2.10, the API gives a value as Python prints it, and so text without its quotes."""
    try:
        return ast.literal_eval(text or "None")
    except (ValueError, SyntaxError):
        return text
    except (MemoryError, RecursionError):
        raise RefusedError("unreadable_run", "has an XCom that is nested too deeply") from None


def _unwrapped(value: Any) -> Any:
    """Airflow wraps a tuple, a Decimal or a dataclass in an object that names its class."""
    if isinstance(value, dict):
        is_wrapped = "__classname__" in value and "__data__" in value
        return _unwrapped(value["__data__"]) if is_wrapped else {key: _unwrapped(item) for key, item in value.items()}
    return [_unwrapped(item) for item in value] if isinstance(value, list | tuple) else value
