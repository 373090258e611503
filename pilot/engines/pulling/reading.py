"""Reads one page of a source: which runs are new, their details side by side, and the cursor to go on from."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from pilot.core.errors import RefusedError
from pilot.core.times import DAY, SECOND, from_ns, to_ns
from pilot.engines.base import Engine, EngineRun, Graph
from pilot.engines.cursor import MOST_REMEMBERED, Cursor, mark_of
from pilot.engines.faults import SourceError, SourceFault
from pilot.engines.pulling.observing import Observed, observe
from pilot.outgoing.deadline import side_by_side

AT_ONCE = 6  # calls to one engine, as many as a browser makes
OVERLAP = 600 * SECOND  # an engine's machines disagree on the time, and a change is committed after it is dated
FAILURES_BEFORE_SKIPPING = 3
_LONGEST_HOLD = DAY

MaySkip = Callable[[EngineRun], bool]


@dataclass(frozen=True)
class Reading:
    observed: Sequence[Observed]
    ended: int  # of the runs, those that were seen to have ended for the first time
    graphs: dict[str, Graph]  # those that changed, by pipeline
    cursor: Cursor

    @property
    def is_last(self) -> bool:
        return not self.cursor.position


class _Read(NamedTuple):
    observed: list[Observed]
    has_ended: bool
    is_settled: bool


def read_page(engine: Engine[Any], cursor: Cursor, *, hash_key: str = "", failures: int = 0) -> Reading:
    """Raises SourceError. `failures` says how often in a row that has happened."""
    now, source = time.time_ns(), engine.source
    since = to_ns(source.first_read_since(from_ns(now))) if cursor.since_ns is None else cursor.since_ns
    with _understood():
        page = engine.list_runs(from_ns(since), cursor.position)
        listed = {_mark(run): run for run in page.runs if source.reads(run.pipeline) and _is_due(run, since, now)}
        seen = dict.fromkeys(cursor.seen)
        new = {mark: run for mark, run in listed.items() if mark not in seen}

        def may_skip(run: EngineRun) -> bool:
            return failures >= FAILURES_BEFORE_SKIPPING or mark_of(_mark(run), "counted") in seen

        reads = dict(zip(new, _read_all(engine, list(new.values()), hash_key, may_skip), strict=True))

        observed, ended, marks = list[Observed](), 0, [mark for mark in listed if mark in seen]
        for mark, read in reads.items():
            as_told, counted = mark_of(mark, [one.row for one in read.observed]), mark_of(mark, "counted")
            observed += [] if as_told in seen else read.observed
            ended += read.has_ended and counted not in seen
            marks += [mark] if read.is_settled else [as_told, *[counted] * read.has_ended]
        for mark in marks:  # to the end, which is forgotten last
            seen[mark] = seen.pop(mark, None)

        graphs = _changed_graphs(engine, list(dict.fromkeys(one.pipeline for one in observed)), cursor)
        recorded = cursor.graphs | {mark_of(source.workflow_of(name)): mark_of(graph) for name, graph in graphs.items()}
        held = [to_ns(new[mark].at) for mark, read in reads.items() if not read.is_settled]
        held += [cursor.held_ns] if cursor.position and cursor.held_ns is not None else []
        following = Cursor(
            since_ns=since,
            position=page.position,
            began_ns=cursor.began_ns if cursor.position else now,
            newest_ns=max(cursor.newest_ns, 0, *(min(to_ns(run.at), now) for run in page.runs)),
            held_ns=min(held, default=None),
            seen=tuple(seen)[-MOST_REMEMBERED:],
            graphs=dict(list(recorded.items())[-MOST_REMEMBERED:]),
        )
    return Reading(observed, ended, graphs, following if page.position else _after_a_sweep(following))


def _after_a_sweep(cursor: Cursor) -> Cursor:
    """Whichever clock is behind, the reader's or the engine's, the next sweep begins before what this one missed."""
    reached = min(cursor.began_ns, cursor.newest_ns)
    if cursor.held_ns is not None:
        reached = min(reached, cursor.held_ns)
    return cursor.model_copy(update={"since_ns": max(cursor.since_ns or 0, reached - OVERLAP)})


def _mark(run: EngineRun) -> str:
    return mark_of(run.pipeline, run.id, run.status.value, to_ns(run.at))


def _is_due(run: EngineRun, since: int, now: int) -> bool:
    """Not one that waits for its time, or was left in flight before the source's first day."""
    if run.scheduled and not run.started and to_ns(run.scheduled) > now:
        return False
    return run.status.is_final or to_ns(run.at) >= since


def _changed_graphs(engine: Engine[Any], pipelines: list[str], cursor: Cursor) -> dict[str, Graph]:
    def graph_of(pipeline: str) -> Graph | None:
        try:
            return engine.graph(pipeline)
        except SourceError as error:
            if error.fault not in (SourceFault.FAILING, SourceFault.TOO_LARGE):
                raise
            return None  # it is asked for again with the pipeline's next run

    graphs = zip(pipelines, side_by_side([partial(graph_of, name) for name in pipelines], AT_ONCE), strict=True)
    recorded = {name: cursor.graphs.get(mark_of(engine.source.workflow_of(name))) for name in pipelines}
    return {name: graph for name, graph in graphs if graph and recorded[name] != mark_of(graph)}


def _read_all(engine: Engine[Any], runs: list[EngineRun], hash_key: str, may_skip: MaySkip) -> list[_Read]:
    groups = [runs[start : start + engine.gathers] for start in range(0, len(runs), engine.gathers)]
    return list(chain(*side_by_side([partial(_read, engine, some, hash_key, may_skip) for some in groups], AT_ONCE)))


def _read(engine: Engine[Any], runs: list[EngineRun], hash_key: str, may_skip: MaySkip) -> list[_Read]:
    """One run that the engine cannot give must not hold up the others for ever. It counts as refused meanwhile."""
    is_settled = True
    try:
        return [_told(engine, run, hash_key) for run in engine.gather(runs)]
    except RefusedError as raised:
        refusal = raised
    except SourceError as error:
        is_broken = error.fault is SourceFault.FAILING and any(map(may_skip, runs))
        if not (is_broken or error.fault is SourceFault.TOO_LARGE):
            raise
        refusal = RefusedError("unreadable_run", f"could not be read: {error}")
        is_settled = not is_broken or time.time_ns() - to_ns(runs[0].at) > _LONGEST_HOLD
    if len(runs) > 1:
        return [read for run in runs for read in _read(engine, [run], hash_key, may_skip)]
    has_ended = runs[0].status.is_final
    return [_Read([observe(engine.source, runs[0], hash_key, refusal)] * has_ended, has_ended, is_settled)]


def _told(engine: Engine[Any], run: EngineRun, hash_key: str) -> _Read:
    told = engine.read_run(run, engine.source.settings_of(run.pipeline).outputs)
    pairs = [(one, observe(engine.source, one, hash_key)) for one in told]
    # A run in flight may not have its key yet. It is rejected when it ends.
    kept = [observed for one, observed in pairs if one.status.is_final or not observed.problem]
    return _Read(kept, bool(told) and told[-1].status.is_final, all(one.is_settled for one in told))


@contextmanager
def _understood() -> Iterator[None]:
    """An answer of another shape than the engine's API has is a fault of the source, and its text stays here."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise SourceError(SourceFault.UNEXPECTED) from error
