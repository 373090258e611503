"""Runs a candidate function beside the current one. The caller only ever sees what the current one does."""

import asyncio
import contextvars
import copy
import functools
import inspect
import os
import random
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pilot.client.hashing import keyed_hash, state_hash
from pilot.client.reporter import Reporter, spell_ref
from pilot.client.statuses import CANCELLED, COMPLETED, FAILED, milliseconds_since, status_after
from pilot.core.errors import RefusedError
from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import Side

_UNHASHABLE = "unhashable"

_chance = random.SystemRandom()  # leaves the runner's seeded generator alone, and differs after a fork
_tasks: set["asyncio.Task[None]"] = set()  # a loop keeps only weak references to its tasks


@dataclass(slots=True)
class _SampledCall:
    """`arguments` lacks the shadow's if they could not be copied. `before` has their hashes as each side began."""

    run_id: object
    tags: object
    arguments: dict[Side, tuple[tuple[Any, ...], dict[str, Any]]]
    before: dict[Side, str] = field(default_factory=dict)
    unhashable_current: tuple[dict[str, Any], Exception] | None = None  # held back until the candidate has ended


@dataclass(kw_only=True)
class Experiment:
    reporter: Reporter
    project_id: str
    automation_id: str
    current: Callable[..., Any]
    candidate: Callable[..., Any]
    run_id: Callable[..., object] | None
    tags: Mapping[str, object] | Callable[..., object] | None
    sample: float
    key: str | bytes = field(repr=False)
    normalize: Callable[[Any], object] | None
    copy_arguments: bool
    timeout: float
    max_candidates: int
    # By process id: a forked child has none of its parent's threads.
    _running: defaultdict[int, set[object]] = field(default_factory=lambda: defaultdict(set))

    def as_function(self) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            sampled = self._sample_call(args, kwargs)
            began = time.perf_counter()
            try:
                result = self.current(*args, **kwargs)
            except Exception as fault:
                self._after_current(sampled, began, fault=fault)
                raise
            if sampled and inspect.iscoroutine(result):  # an async function behind a plain decorator or a lambda
                return self._await_current(sampled, lambda: result)
            self._after_current(sampled, began, result)
            return result

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            return await self._await_current(self._sample_call(args, kwargs), lambda: self.current(*args, **kwargs))

        return functools.update_wrapper(call_async if _is_async(self.current) else call, self.current, updated=())

    async def _await_current(self, sampled: _SampledCall | None, start: Callable[[], Awaitable[Any]]) -> Any:
        began = time.perf_counter()
        try:
            result = await start()
        except Exception as fault:
            self._after_current(sampled, began, fault=fault, was_awaited=True)
            raise
        self._after_current(sampled, began, result, was_awaited=True)
        return result

    def _sample_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _SampledCall | None:
        try:
            if _chance.random() >= self.sample:
                return None
            if self.reporter.misconfigured:
                self.reporter.report(Observation, {})  # counts the drop; a candidate would run for nothing
                return None
            run_id = spell_ref(self.run_id(*args, **kwargs)) if self.run_id else uuid.uuid4().hex
        except Exception as fault:
            self.reporter.drop(fault)
            return None
        sampled = _SampledCall(run_id, self._tags_of(args, kwargs), {Side.CURRENT: (args, kwargs)})
        if not self.copy_arguments:
            sampled.arguments[Side.SHADOW] = args, kwargs
            return sampled
        try:
            # Before the current function runs, since it may change them too.
            sampled.arguments[Side.SHADOW] = copy.deepcopy((args, kwargs))
        except Exception:
            advice = "the candidate's arguments could not be copied; `copy_arguments=False` shares them"
            self.reporter.drop(RefusedError("uncopyable_arguments", advice))
        else:
            self._note_arguments(sampled, Side.CURRENT)
        return sampled

    def _tags_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
        try:
            return copy.copy(self.tags(*args, **kwargs) if callable(self.tags) else self.tags)
        except Exception as fault:
            self.reporter.leave_out(fault)
            return None

    def _note_arguments(self, sampled: _SampledCall, side: Side) -> None:
        """Each side is held to its own beginning, since a copy need not be like its original in every attribute."""
        if self.copy_arguments:
            sampled.before[side] = self._state_of(sampled.arguments[side])

    def _state_of(self, value: object) -> str:
        try:
            return state_hash(value, self.key)
        except Exception:
            return _UNHASHABLE

    def _after_current(
        self,
        sampled: _SampledCall | None,
        began: float,
        result: Any = None,
        fault: Exception | None = None,
        *,
        was_awaited: bool = False,
    ) -> None:
        """Reports the current side even if the candidate cannot run, so that the run shows as missing its shadow."""
        if sampled is None:
            return
        observation, obstacle = self._observe(sampled, Side.CURRENT, began, result, fault)
        if obstacle:
            sampled.unhashable_current = observation, obstacle
        else:
            self._report(observation)
        if Side.SHADOW in sampled.arguments:
            try:
                self._start(sampled, on_loop=was_awaited and _is_async(self.candidate))
            except Exception as obstacle:
                self.reporter.drop(obstacle)

    def _start(self, sampled: _SampledCall, *, on_loop: bool) -> None:
        running, outbox, slot = self._running[os.getpid()], self.reporter.outbox, object()

        def release(_: object = None) -> None:
            running.discard(slot)
            outbox.candidate_ended()

        running.add(slot)
        outbox.candidate_started()
        try:
            if len(running) > self.max_candidates:
                raise RefusedError("candidates_busy", "the candidate was skipped: `max_candidates` are still running")
            if on_loop:
                # On the caller's loop, to which the candidate's connections are likely to be bound.
                task = asyncio.get_running_loop().create_task(self._try_async(sampled))
                _tasks.add(task)
                task.add_done_callback(_tasks.discard)
                task.add_done_callback(release)
            else:
                work = (self._try_in_thread, sampled, release)
                threading.Thread(
                    target=contextvars.copy_context().run, args=work, name="pilot-candidate", daemon=True
                ).start()
        except BaseException:
            release()
            raise

    def _try_in_thread(self, sampled: _SampledCall, release: Callable[[], None]) -> None:
        self._note_arguments(sampled, Side.SHADOW)
        args, kwargs = sampled.arguments[Side.SHADOW]
        began = time.perf_counter()
        try:
            result = self.candidate(*args, **kwargs)
            if inspect.iscoroutine(result):
                result = asyncio.run(asyncio.wait_for(result, self.timeout))
        except BaseException as fault:
            self._after_candidate(sampled, began, None, fault)
        else:
            self._after_candidate(sampled, began, result, None)
        finally:
            release()

    async def _try_async(self, sampled: _SampledCall) -> None:
        self._note_arguments(sampled, Side.SHADOW)
        args, kwargs = sampled.arguments[Side.SHADOW]
        began = time.perf_counter()
        try:
            async with asyncio.timeout(self.timeout):
                result = await self.candidate(*args, **kwargs)
        except BaseException as fault:  # a SystemExit that left the task would stop the caller's loop
            task = asyncio.current_task()
            if task and task.cancelling():
                advice = "the event loop ended before the candidate did; `await client.aflush()` waits for it"
                self.reporter.drop(RefusedError("candidate_cancelled", advice))
            else:
                self._after_candidate(sampled, began, None, fault)
        else:
            self._after_candidate(sampled, began, result, None)

    def _after_candidate(self, sampled: _SampledCall, began: float, result: Any, fault: BaseException | None) -> None:
        """A result without a hash differs from one with. Two without cannot be compared, and would match if sent."""
        observation, obstacle = self._observe(sampled, Side.SHADOW, began, result, fault)
        if sampled.unhashable_current:
            current, its_obstacle = sampled.unhashable_current
            if obstacle or isinstance(result, Iterator | AsyncIterator):  # only the candidate's may be used up
                self.reporter.drop(its_obstacle)
                self.reporter.drop(obstacle or its_obstacle)
                return
            self._report(current)
        self._report(observation)

    def _observe(
        self, sampled: _SampledCall, side: Side, began: float, result: Any, fault: BaseException | None
    ) -> tuple[dict[str, Any], Exception | None]:
        """The side's observation, and what kept its result from being hashed."""
        duration_ms, fields, obstacle = milliseconds_since(began), {}, None
        # First, as the candidate's result may be its argument, and `normalize` may change that.
        if side in sampled.before and (after := self._state_of(sampled.arguments[side])) != sampled.before[side]:
            fields["arguments"] = after
        try:
            if fault is not None:
                fields["exception"] = keyed_hash([type(fault).__name__, self._state_of(fault.args)], self.key)
            else:
                if self.normalize:
                    result = self.normalize(_copy_of_result(result) if side is Side.CURRENT else result)
                fields["result"] = keyed_hash(result, self.key)
        except Exception as hindrance:
            fields["result"], obstacle = _UNHASHABLE, hindrance
        status = status_after(fault)
        observation = {
            "run": {"project_id": self.project_id, "automation_id": self.automation_id, "run_id": sampled.run_id},
            "side": side,
            # For a function, unlike a job, exiting with 0 is no success.
            "status": FAILED if fault is not None and status in (COMPLETED, CANCELLED) else status,
            "attempt_count": 1,
            "duration_ms": duration_ms,
            "fields": fields,
            "tags": sampled.tags,
        }
        return observation, obstacle

    def _report(self, observation: dict[str, Any]) -> None:
        # The caller is not held up for the current side: the candidate's flush sends both.
        self.reporter.report(Observation, observation, may_wait=observation["side"] is Side.SHADOW)


def _copy_of_result(result: Any) -> Any:
    """A copy for `normalize`, which may sort, pop or use up what the caller is about to get."""
    try:
        return copy.deepcopy(result)
    except Exception:
        if isinstance(result, Iterator | AsyncIterator):
            advice = "the result can be read only once, and that is the caller's turn; return a list"
            raise RefusedError("unhashable_result", advice) from None
        return result


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
