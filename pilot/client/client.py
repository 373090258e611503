"""The client's public face."""

import asyncio
import os
import secrets
import uuid
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, ParamSpec, Self, TypeVar

from pilot.client.experiments import Experiment
from pilot.client.outbox import Limits
from pilot.client.reporter import Reporter, spell_ref, without_empty
from pilot.client.runs import Run
from pilot.client.spool import spool_folder
from pilot.client.stats import Stats
from pilot.core.records import DurableRunSnapshot, RunnerShadowEvent, SafeAutomationRunRef
from pilot.core.records.reports import Observation, ShadowComparison
from pilot.core.records.vocabulary import Side

P = ParamSpec("P")
R = TypeVar("R")


class Client:
    """Reports to a pilot server from a background thread. Make one, and share it between threads and forks.

    Records wait in the folder `spool` (default: PILOT_SPOOL) until the server has them. One that is unsafe, or that
    there is no room for, is dropped: counted in `stats()`, and logged once for each rule to the `pilot.client` logger.
    `url` and `token` default to PILOT_URL and PILOT_TOKEN; without them, every record is dropped.
    `timeout` bounds each step of a request, and `exit_timeout` the last flush, in seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        project_id: str = "",
        side: str = Side.CURRENT,
        runner_id: str = "",
        timeout: float = 10,
        exit_timeout: float = 2,
        max_queue_bytes: int = 8 * 2**20,
        spool: str | os.PathLike[str] | None = None,
        max_spool_bytes: int = 128 * 2**20,
    ) -> None:
        self._project_id = project_id
        self._side = side
        self._runner_id = runner_id
        self._reporter = Reporter(
            os.environ.get("PILOT_URL", "") if url is None else url,
            os.environ.get("PILOT_TOKEN", "") if token is None else token,
            timeout=timeout,
            folder=spool_folder(spool),
            limits=Limits(exit_timeout, max_queue_bytes, max_spool_bytes),
        )

    def record_runner_shadow_event(self, event: RunnerShadowEvent | Mapping[str, Any]) -> None:
        """Queues an event, by default of the client's side. Building one from an unsafe value raises; a dict never."""
        self._reporter.report(RunnerShadowEvent, event, side=self._side)

    def record_observation(self, observation: DurableRunSnapshot | Mapping[str, Any]) -> None:
        """Queues an Observation, a snapshot or a dict of their keys. The side defaults to the client's."""
        self._reporter.report(Observation, observation, may_wait=True, side=self._side)

    def write_shadow_comparison(
        self, run_ref: SafeAutomationRunRef | Mapping[str, str], fields: Mapping[str, str]
    ) -> None:
        """Queues fields that are shown on the run and never judged."""
        self._reporter.report(ShadowComparison, {"run": run_ref, "fields": fields})

    def run(
        self,
        automation_id: str,
        run_id: str | int | uuid.UUID | date,
        *,
        project_id: str = "",
        side: str = "",
        attempt_count: int = 1,
        workflow: str = "",
        workflow_version: str = "",
        input_ref: str = "",
        task_id: str = "",
        trace_id: str = "",
        claim_id: str = "",
        tags: Mapping[str, object] | None = None,
        duration_ms: float | None = None,
    ) -> Run:
        """A `with` block that reports one attempt. `run_id` is a key that both sides share."""
        ref = {
            "project_id": project_id or self._project_id,
            "automation_id": automation_id,
            "run_id": spell_ref(run_id),
            "task_id": task_id,
            "trace_id": trace_id,
        }
        identity = {
            "run": without_empty(ref),
            "side": side or self._side,
            "attempt_count": attempt_count,
            "claim_id": claim_id or f"claim-{secrets.token_hex(6)}",
            "runner_id": self._runner_id,
            "workflow": workflow,
            "workflow_version": workflow_version,
            "input_ref": input_ref,
        }
        return Run(self._reporter, identity, {} if tags is None else tags, duration_ms)

    def experiment(
        self,
        automation_id: str,
        current: Callable[P, R],
        candidate: Callable[P, object],
        *,
        project_id: str = "",
        run_id: Callable[P, object] | None = None,
        tags: Mapping[str, object] | Callable[P, Mapping[str, object]] | None = None,
        sample: float = 1,
        key: str | bytes | None = None,
        normalize: Callable[[Any], object] | None = None,
        copy_arguments: bool = True,
        timeout: float = 60,
        max_candidates: int = 16,
    ) -> Callable[P, R]:
        """A function to call in place of `current`, and async if that is. It returns or raises what `current` does.

        For the share `sample` of calls, `candidate` then runs in the background, and both sides are reported with a
        keyed hash of `normalize(result)`. The default key is random: both hashes are made in this process.
        """
        return Experiment(
            reporter=self._reporter,
            project_id=project_id or self._project_id,
            automation_id=automation_id,
            current=current,
            candidate=candidate,
            run_id=run_id,
            tags=tags,
            sample=sample,
            key=key or secrets.token_bytes(32),
            normalize=normalize,
            copy_arguments=copy_arguments,
            timeout=timeout,
            max_candidates=max_candidates,
        ).as_function()

    def stats(self) -> Stats:
        return self._reporter.outbox.backlog.stats()

    def flush(self, timeout: float = 5) -> bool:
        """Waits at most `timeout` seconds for running candidates, and for all that waits. True if none is left."""
        return self._reporter.outbox.flush(timeout)

    async def aflush(self, timeout: float = 5) -> bool:
        """`flush` for async code, whose candidates need the loop to keep turning."""
        return await asyncio.to_thread(self.flush, timeout)

    def close(self) -> None:
        """Flushes for at most `exit_timeout`, and leaves the rest in the spool. The process's exit does it too."""
        outbox = self._reporter.outbox
        outbox.close(outbox.exit_timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
