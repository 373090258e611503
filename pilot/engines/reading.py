"""Reads one page of a source: which runs are new, their details side by side, and the cursor to go on from."""

import logging
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from pilot.core.errors import RefusedError
from pilot.core.times import DAY, SECOND, from_ns, to_ns
from pilot.engines.base import Engine, EngineRun, Graph
from pilot.engines.cursor import MOST_REMEMBERED, Cursor, mark_of
from pilot.engines.faults import SourceError, SourceFault
from pilot.engines.observing import Observed, observe

logger = logging.getLogger(__name__)

AT_ONCE = 6  # calls to one engine, as many as a browser makes
OVERLAP = 600 * SECOND  # an engine's machines disagree on the time, and a change is committed after it is dated
_LONGEST_HOLD = DAY
_FAILURES_BEFORE_SKIPPING = 3


@dataclass(frozen=True)
class Reading:
    """One page. `graphs` are those that changed, by pipeline."""

    observed: Sequence[Observed]
    graphs: dict[str, Graph]
    cursor: Cursor

    @property
    def is_last(self) -> bool:
        return not self.cursor.position


class _Read(NamedTuple):
    observed: list[Observed]
    is_settled: bool


def read_page(engine: Engine[Any], cursor: Cursor, *, hash_key: str = "", failures: int = 0) -> Reading:
    """Raises SourceError. `failures` says how often in a row that has happened."""
    now, source = time.time_ns(), engine.source
    if cursor.since_ns is None:
        cursor = Cursor(since_ns=to_ns(source.first_read_since(from_ns(now))), graphs=cursor.graphs)
    if not cursor.position:
        cursor = cursor.model_copy(update={"began_ns": now, "held_ns": None})
    with _understood():
        page = engine.list_runs(from_ns(cursor.since_ns or 0), cursor.position)
        listed = {_mark(run): run for run in page.runs if source.reads(run.pipeline) and _is_due(run, now)}
        seen = set(cursor.seen)
        new = {mark: run for mark, run in listed.items() if mark not in seen}
        pipelines = list(dict.fromkeys(run.pipeline for run in new.values()))
        with ThreadPoolExecutor(AT_ONCE) as pool:
            drawn = pool.map(engine.graph, pipelines)
            reads = dict(
                zip(new, pool.map(lambda run: _read(engine, run, hash_key, failures), new.values()), strict=True)
            )
            graphs = {name: graph for name, graph in zip(pipelines, drawn, strict=True) if graph}
        graphs = {name: graph for name, graph in graphs.items() if cursor.graphs.get(mark_of(name)) != mark_of(graph)}
        unsettled = {mark: to_ns(new[mark].at) for mark, read in reads.items() if not read.is_settled}
        held = [at for at in (cursor.held_ns, *unsettled.values()) if at is not None]
        remembered = [*(m for m in cursor.seen if m not in listed), *(m for m in listed if m not in unsettled)]
        recorded = cursor.graphs | {mark_of(name): mark_of(graph) for name, graph in graphs.items()}
        following = Cursor(
            since_ns=cursor.since_ns,
            position=page.position,
            began_ns=cursor.began_ns,
            newest_ns=max(cursor.newest_ns, 0, *(min(to_ns(run.at), now) for run in page.runs)),
            held_ns=min(held, default=None),
            seen=tuple(remembered[-MOST_REMEMBERED:]),
            graphs=dict(list(recorded.items())[-MOST_REMEMBERED:]),
        )
    observed = [one for read in reads.values() for one in read.observed]
    return Reading(observed, graphs, following if page.position else _after_a_sweep(following))


def _after_a_sweep(cursor: Cursor) -> Cursor:
    """Whichever clock is behind, the reader's or the engine's, the next sweep begins before what this one missed."""
    reached = min(cursor.began_ns, cursor.newest_ns)
    if cursor.held_ns is not None:
        reached = min(reached, cursor.held_ns)
    return cursor.model_copy(update={"since_ns": max(cursor.since_ns or 0, reached - OVERLAP)})


def _mark(run: EngineRun) -> str:
    return mark_of(run.pipeline, run.id, run.status.value, to_ns(run.at))


def _is_due(run: EngineRun, now: int) -> bool:
    return bool(run.started or not run.scheduled or to_ns(run.scheduled) <= now)


def _read(engine: Engine[Any], run: EngineRun, hash_key: str, failures: int) -> _Read:
    source = engine.source
    try:
        told = engine.read_run(run, source.settings_of(run.pipeline).outputs)
    except RefusedError as refusal:
        return _Read([observe(source, run, hash_key, refusal)], is_settled=True)
    except SourceError as error:
        # One run that the engine cannot give must not hold up the others for ever. It counts as refused meanwhile.
        is_broken = error.fault is SourceFault.FAILING and failures >= _FAILURES_BEFORE_SKIPPING
        if not (is_broken or error.fault is SourceFault.TOO_LARGE):
            raise
        unreadable = RefusedError("unreadable_run", f"could not be read: {error}")
        is_given_up = not is_broken or time.time_ns() - to_ns(run.at) > _LONGEST_HOLD
        return _Read([observe(source, run, hash_key, unreadable)], is_given_up)
    # A run in flight may not have its key yet. It is rejected when it ends.
    pairs = [(one, observe(source, one, hash_key)) for one in told]
    kept = [observed for one, observed in pairs if one.status.is_final or not observed.problem]
    return _Read(kept, all(one.is_settled for one in told))


@contextmanager
def _understood() -> Iterator[None]:
    """An answer of another shape than the engine's API has is a fault of the source, and its text stays here."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        logger.debug("an engine's answer was not understood", exc_info=True)
        raise SourceError(SourceFault.UNEXPECTED) from None
