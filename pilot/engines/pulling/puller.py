"""Brings a source's pages into a home: rows first, then the cursor. A kill between the two only repeats a page."""

import json
import os
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from pilot.core.errors import Problem, RefusedError
from pilot.core.validation.values import MAX_REFS, checked_summary
from pilot.engines.base import Engine, Graph
from pilot.engines.cursor import Cursor, mark_of
from pilot.engines.faults import SourceError
from pilot.engines.pulling.observing import Observed, if_safe
from pilot.engines.pulling.reading import Reading, read_page
from pilot.engines.pulling.turns import LEASE_SECONDS, Home, PageRead, Turn, TurnRequest
from pilot.engines.registry import ENGINES
from pilot.engines.settings import Source
from pilot.formats.reports import Rows, Store, check_only
from pilot.outgoing.deadline import started

_PAUSE_AFTER_FAULT_SECONDS = 5
# A change to one of these changes no report.
_HOW_IT_CONNECTS = {"name", "ui_url", "token_env", "username", "password_env", "every", "follow"}


class Rejection(NamedTuple):
    pipeline: str
    trace_id: str
    problem: Problem
    place: int  # among the page's rows

    def __str__(self) -> str:
        return f"{if_safe(self.pipeline, checked_summary) or 'a pipeline'} {self.trace_id or 'run'}: {self.problem}"


@dataclass
class Pulled:
    """What became of one page."""

    observed: Sequence[Observed] = ()
    accepted: int = 0
    duplicates: int = 0
    rejections: list[Rejection] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    import_id: int | None = None
    is_first_read: bool = False


class Puller:
    """One source's reader. `stop` ends a follower, also in the middle of a page."""

    def __init__(self, source: Source, home: Home, *, from_start: bool = False) -> None:
        self.source, self._home = source, home
        self._hash_key = _hash_key(source, home.hash_key())
        self._request = TurnRequest(
            project_id=source.project,
            side=source.side,
            name=source.name,
            engine=source.engine,
            settings=mark_of(_plain(source), self._hash_key),
            reader=secrets.token_hex(8),
            automations=_safe_refs([source.automation_of(name) for name in source.named_pipelines]),
            from_start=from_start,
        )

    def once(self) -> Iterator[Pulled]:
        """To the end of a sweep that began after this call. Raises SourceError, or the home's RefusedError."""
        has_begun = False
        with ENGINES[self.source.engine](self.source) as engine:
            while True:
                turn = self._take_turn()
                has_begun = has_begun or not turn.cursor.position
                if reading := self._read(engine, turn, threading.Event()):
                    yield self._store(engine, turn, reading)
                    if has_begun and reading.is_last:
                        return

    def follow(self, stop: threading.Event, tell: Callable[[Pulled | Exception], None]) -> None:
        """Nothing but `stop` ends it. After a fault it connects anew, as the engine may have been upgraded."""
        self._request = self._request.model_copy(update={"every_seconds": int(self.source.every.total_seconds())})
        while not stop.is_set():
            try:
                with ENGINES[self.source.engine](self.source) as engine:
                    while not stop.is_set():
                        if (turn := self._take_turn()).wait_seconds:
                            stop.wait(turn.wait_seconds)
                        elif reading := self._read(engine, turn, stop):
                            tell(self._store(engine, turn, reading))
            except Exception as fault:
                tell(fault)
                stop.wait(1 if isinstance(fault, SourceError) else _PAUSE_AFTER_FAULT_SECONDS)

    def _take_turn(self) -> Turn:
        turn = self._home.take_turn(self._request)
        self._request = self._request.model_copy(update={"is_first": False, "from_start": False})
        return turn

    def _read(self, engine: Engine[Any], turn: Turn, stop: threading.Event) -> Reading | None:
        """None if the turn was lost meanwhile."""
        page = started(partial(read_page, engine, turn.cursor, hash_key=self._hash_key, failures=turn.failures))
        seconds = 0
        while not wait([page], 1).done:
            seconds += 1
            if stop.is_set() or (seconds % (LEASE_SECONDS // 3) == 0 and self._take_turn().revision != turn.revision):
                return None
        try:
            return page.result()
        except SourceError as error:
            self._home.end_turn(turn.id, PageRead(revision=turn.revision, fault=error.fault))
            raise

    def _store(self, engine: Engine[Any], turn: Turn, reading: Reading) -> Pulled:
        notes = [note for name, graph in reading.graphs.items() if (note := self._record(name, graph))]
        if turn.replaced_import_id:
            notes.append(
                "Its settings have changed, so it is read again. If the old ones gave wrong run ids or automations,"
                f" withdraw import {turn.replaced_import_id} on the Past imports page."
            )
        pulled = _stored(reading, self._home.rows_of(turn.import_id), turn.cursor)
        pulled.notes, pulled.import_id = notes, turn.import_id
        page = PageRead(
            revision=turn.revision,
            cursor=reading.cursor,
            edition=engine.edition,
            automations=_safe_refs([self.source.automation_of(one.pipeline) for one in reading.observed]),
            ended=reading.ended,
            rejected=len({rejection[:2] for rejection in pulled.rejections}),
            rejection=_summary(pulled.rejections[-1]) if pulled.rejections else "",
        )
        self._home.end_turn(turn.id, page)
        return pulled

    def _record(self, pipeline: str, graph: Graph) -> str:
        """A graph has no file to hold the rewrite marker, and a label comes back when a change is reverted."""
        steps = [{"id": name, "depends_on": list(earlier)} for name, earlier in graph.upstream.items()]
        workflow, label, is_rewrite = if_safe(self.source.workflow_of(pipeline)), graph.version, False
        while workflow:
            source = json.dumps({"rewrite": is_rewrite, "steps": steps})
            named = {"project_id": self.source.project, "workflow": workflow, "workflow_version": label}
            if not (problems := self._home.record_version({**named, "source": source, "format": "native"})):
                return f"{workflow} keeps none of its steps, and awaits approval as a rewrite." * is_rewrite
            if problems[0].rule == "no_steps_retained" and not is_rewrite:
                is_rewrite = True
            elif problems[0].rule == "label_taken" and label:
                label = ""
            else:
                return f"The graph of {workflow} is not recorded: {problems[0].message}."
        return ""


def dry_run(source: Source) -> Iterator[Pulled]:
    """All that a first read would find. Its hashes are under a key of its own, unless PILOT_HASH_KEY is set."""
    cursor, hash_key = Cursor(), _hash_key(source, secrets.token_hex())
    with ENGINES[source.engine](source) as engine:
        while True:
            reading = read_page(engine, cursor, hash_key=hash_key)
            yield _stored(reading, check_only, cursor)
            if reading.is_last:
                return
            cursor = reading.cursor


def _stored(reading: Reading, store: Store, cursor: Cursor) -> Pulled:
    pulled = Pulled(reading.observed, is_first_read=cursor.since_ns is None)
    if reading.observed:
        answer = store(Rows(secrets.token_hex(8), 0, [one.row for one in reading.observed]))
        pulled.accepted, pulled.duplicates = answer.accepted, answer.duplicates
        for error in sorted(answer.errors, key=lambda error: error.index):
            one = reading.observed[error.index]
            problem = one.problem or Problem(error.field, error.rule, error.message)
            pulled.rejections.append(Rejection(one.pipeline, one.trace_id, problem, error.index))
    return pulled


def _hash_key(source: Source, otherwise: str) -> str:
    if not source.hashes:
        return ""
    if key := os.environ.get("PILOT_HASH_KEY", "").strip() or otherwise:
        return key
    message = "has `hash = true`, so set PILOT_HASH_KEY to a secret that is the same wherever either side is read"
    raise RefusedError("no_hash_key", message)


def _plain(settings: Any) -> Any:
    """What the file sets, in an order of its own. A key that a later pilot adds changes nothing."""
    if isinstance(settings, dict):
        return sorted((key, _plain(value)) for key, value in settings.items())
    if keys := getattr(settings, "model_fields_set", None):
        return _plain({key: getattr(settings, key) for key in keys - _HOW_IT_CONNECTS})
    return str(settings)


def _summary(rejection: Rejection) -> str:
    return if_safe(str(rejection), checked_summary) or rejection.problem.rule


def _safe_refs(names: list[str]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if if_safe(name))[:MAX_REFS]
