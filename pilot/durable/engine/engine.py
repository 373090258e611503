"""The one seam to DBOS: builds, starts and closes it, and hands workflows to it."""

import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

import sqlalchemy
from dbos import DBOS, DBOSClient, WorkflowStatus

from pilot.core.errors import ConflictError, RefusedError
from pilot.core.validation.values import checked_ref
from pilot.durable.adapters.connections import Connection, LazyAdapter, check_request, connect
from pilot.durable.adapters.faults import log_fault
from pilot.durable.engine import history
from pilot.durable.engine.status import EngineStatus
from pilot.durable.engine.threads import WorkflowThreads
from pilot.durable.options import durable_options
from pilot.durable.outcomes import Outcome
from pilot.durable.requests import POSTED, REQUESTS, Kind, Request
from pilot.durable.workflows.chain_shadow import chain_shadow
from pilot.durable.workflows.flow import Flow, LeftPending, Runtime
from pilot.durable.workflows.journal import Journal, MemoryJournal
from pilot.durable.workflows.run_shadow import run_shadow
from pilot.durable.workflows.test_execution import execute_test

APPLICATION = "pilot"
# DBOS resumes only workflows of its own version, and would by default hash the source. Never change this.
APPLICATION_VERSION = "1"
# Chains sleep in their slots and connections may hang, so they must not share a queue with the bulk of the work.
POSTED_QUEUE, CONNECTION_QUEUE = "posted", "connections"
_POLL_SECONDS = {POSTED_QUEUE: 0.1, CONNECTION_QUEUE: 0.25}
_STATUSES = {"ENQUEUED": EngineStatus.UNDER_WAY, "PENDING": EngineStatus.UNDER_WAY, "SUCCESS": EngineStatus.FINISHED}
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]

_turn = threading.Lock()  # DBOS is one to a process
_runtime: Runtime | None = None
_threads = WorkflowThreads()


def _register(kind: Kind, code: Callable[[Flow, Any], Outcome]) -> None:
    def workflow(values: dict[str, Any]) -> None:
        if (runtime := _runtime) is None:
            raise LeftPending
        request = REQUESTS[kind].from_stored(values)
        # Posted data is read in moments; saying so first would double the writes.
        flow = Flow(runtime, DBOS.workflow_id or "", request, reports_progress=request.connection != POSTED)
        with _threads.running(flow.workflow_id):
            try:
                code(flow, request)
            except history.DATABASE_FAULTS as fault:
                log_fault("a workflow waits for the engine's database", fault)
                raise LeftPending from None

    DBOS.workflow(name=kind.value)(workflow)


_register(Kind.RUN_SHADOW, run_shadow)
_register(Kind.TEST_EXECUTION, execute_test)
_register(Kind.CHAIN_SHADOW, chain_shadow)


class Options(TypedDict, total=False):
    connections: Mapping[str, Connection]  # added to those of the settings
    journal: Journal
    worker_id: str


class Engine:
    """Build one with `memory`, `sqlite` or `postgres`. Nothing runs before `start`, and nothing after `close`."""

    def __init__(self, open_database: Callable[[ExitStack], sqlalchemy.Engine], **options: Unpack[Options]) -> None:
        self._settings = durable_options()
        if not self._settings.durable_enabled:
            raise RefusedError("durable_disabled", "is false, so no engine may be built", "PILOT_DURABLE_ENABLED")
        configured = {name: connect(settings) for name, settings in self._settings.connections.items()}
        self.connections = {**configured, **options.get("connections", {})}
        self.journal = options.get("journal") or MemoryJournal()
        self.worker_id = options.get("worker_id", "local")
        self._closed = threading.Event()
        self._cleanup = ExitStack()
        self._database = open_database(self._cleanup)
        self._cleanup.callback(self._database.dispose)
        self._client: DBOSClient | None = None

    @classmethod
    def memory(cls, **options: Unpack[Options]) -> Self:
        """History is gone on close. It lies in a temporary file, as in-memory SQLite locks up under threads."""

        def open_database(cleanup: ExitStack) -> sqlalchemy.Engine:
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pilot-engine-"))
            return history.sqlite_database(Path(folder, "engine.sqlite3"))

        return cls(open_database, **options)

    @classmethod
    def sqlite(cls, path: str | Path, **options: Unpack[Options]) -> Self:
        """On start, resumes what the same `worker_id` left pending."""
        return cls(lambda _: history.sqlite_database(Path(path).absolute()), **options)

    @classmethod
    def postgres(cls, url: str, **options: Unpack[Options]) -> Self:
        """Engines on one database share the queue. Each needs a `worker_id` of its own; the default is random."""
        options.setdefault("worker_id", uuid.uuid4().hex)
        return cls(lambda _: history.postgres_database(url), **options)

    def start(self) -> None:
        global _runtime
        if self._closed.is_set():
            raise ConflictError("engine_closed", "the engine is closed; build a new one")
        if not _turn.acquire(blocking=False):
            raise ConflictError("engine_running", "a process runs one engine at a time")
        self._cleanup.callback(_turn.release)
        _runtime = Runtime(self.connections, self.journal, self._closed)
        try:
            self._launch()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Workflows under way stay pending, and resume from their last checkpoint on the next engine."""
        self._closed.set()
        self._client = None
        self._cleanup.close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, request: Request, workflow_id: str = "") -> str:
        """Queues a workflow and returns its id. An id that the history holds is not run again."""
        request = request.revalidated()
        check_request(request, self.connections)
        workflow_id = checked_ref(workflow_id or uuid.uuid4().hex)
        self.enqueue({workflow_id: request})
        return workflow_id

    def enqueue(self, requests: Mapping[str, Request]) -> None:
        """Queues requests by workflow id, in one transaction. A wrong connection fails its workflow's first step."""
        client = self._started()
        queues = set()
        with self._database.begin() as transaction:
            for workflow_id, request in requests.items():
                queue = POSTED_QUEUE if request.connection == POSTED else CONNECTION_QUEUE
                queues.add(queue)
                client.enqueue_in_transaction(
                    transaction,
                    {
                        "workflow_name": request.kind,
                        "workflow_id": workflow_id,
                        "queue_name": queue,
                        "app_version": APPLICATION_VERSION,
                    },
                    request.model_dump(mode="json", exclude_defaults=True),
                )
        for queue in queues:
            DBOS.wake_queue(queue)

    def result(self, workflow_id: str, timeout_seconds: float = 60) -> Outcome:
        """Waits for a workflow's outcome, or raises TimeoutError."""
        deadline = time.monotonic() + timeout_seconds
        while (status := self.statuses([workflow_id]).get(workflow_id)) is EngineStatus.UNDER_WAY:
            if time.monotonic() > deadline:
                raise TimeoutError("the workflow is still under way")
            with suppress(*history.DATABASE_FAULTS):
                self.resume_stranded()
            time.sleep(0.02)
        if status is None:
            raise RefusedError("unknown_workflow", "the history holds no such workflow", "workflow_id")
        if status is EngineStatus.BROKEN:
            raise ConflictError("workflow_broke", "the workflow ended without an outcome; the log says where")
        written: Any = DBOS.list_workflow_steps(workflow_id)[-1]["output"]  # the comparison is always last
        return Outcome.from_stored(written["answer"])

    def statuses(self, workflow_ids: Sequence[str]) -> dict[str, EngineStatus]:
        """A workflow that the history lacks is left out."""
        found = self._list(workflow_ids=list(workflow_ids)) if workflow_ids else []
        return {workflow.workflow_id: _STATUSES.get(workflow.status, EngineStatus.BROKEN) for workflow in found}

    def take_over(self, living_workers: Callable[[], Collection[str]]) -> int:
        """Queues again what any other worker left pending, and says how many workflows that was."""
        # Owners first: a worker that starts in between is then either not an owner yet, or already living.
        owners = {workflow.executor_id for workflow in self._list(status="PENDING") if workflow.executor_id}
        owners.discard(self.worker_id)
        dead = owners.difference(living_workers()) if owners else ()
        return len(DBOS.recover_workflows(list(dead))) if dead else 0

    def resume_stranded(self) -> int:
        """Queues again this engine's own workflows that have lost their thread, and says how many that was."""
        pending = self._list(status="PENDING", executor_id=self.worker_id)
        if stranded := _threads.stranded(workflow.workflow_id for workflow in pending):
            DBOS.resume_workflows(stranded)
        return len(stranded)

    def forget(self, workflow_ids: Sequence[str]) -> None:
        """Deletes history, stopping a workflow that is under way."""
        statuses = self.statuses(workflow_ids)
        if running := [workflow_id for workflow_id in statuses if statuses[workflow_id] is EngineStatus.UNDER_WAY]:
            DBOS.cancel_workflows(running)
        if statuses:
            DBOS.delete_workflows(list(statuses))

    def forget_finished(self, before: datetime, limit: int) -> int:
        """Deletes the history of at most `limit` workflows that ended before a time, and says how many."""
        found = self._list(status=_FINISHED, completed_before=before.isoformat(), limit=limit)
        self.forget([workflow.workflow_id for workflow in found])
        return len(found)

    def _launch(self) -> None:
        history.screen_the_log()
        for connection in self.connections.values():
            if isinstance(connection.adapter, LazyAdapter):
                self._cleanup.callback(connection.adapter.close)
        serializer = history.MetadataSerializer()
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": self.worker_id,
                "system_database_url": f"{self._database.dialect.name}:///pilot",  # DBOS reads only the dialect here
                "system_database_engine": self._database,
                "serializer": serializer,
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        self._cleanup.callback(DBOS.destroy)
        self._cleanup.callback(history.mute_the_log)
        DBOS.launch()
        for queue, seconds in _POLL_SECONDS.items():
            DBOS.register_queue(
                queue, worker_concurrency=self._settings.durable_concurrency, polling_interval_sec=seconds
            )
        self._client = DBOSClient(
            system_database_engine=self._database, serializer=serializer, application_name=APPLICATION
        )
        self._cleanup.callback(self._client.destroy)

    def _started(self) -> DBOSClient:
        if self._client is None:
            raise ConflictError("engine_not_started", "the engine is not running; call start() first")
        return self._client

    def _list(self, **filters: Any) -> list[WorkflowStatus]:
        self._started()
        return DBOS.list_workflows(load_input=False, load_output=False, **filters)
