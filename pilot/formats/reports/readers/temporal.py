"""Files of Temporal's event histories. Of a payload, only what `--field` or `--tag` picks is read."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any, TextIO

from pilot.core.errors import RefusedError
from pilot.core.phrases import counted
from pilot.core.times import format_time
from pilot.formats.errors import UnreadableError
from pilot.formats.reports.files import Row
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.readers.base import FormatReader
from pilot.formats.reports.readers.json import read_values
from pilot.formats.reports.temporal.chains import Chain, chain_of, milliseconds
from pilot.formats.reports.temporal.events import HOW_TO_SAVE, get, is_start, number_of
from pilot.formats.reports.temporal.history import CONTINUED, RUNNING, History, read_history
from pilot.formats.reports.temporal.payloads import value_of

_HISTORY = re.compile(r'\[?\s*\{\s*"(?:events|history|event_?[iI]d|event_?[tT]ype|event_?[tT]ime)"\s*:')
_MAX_HISTORY_LENGTH = 256 * 2**20
_NOT_A_HISTORY = f"is not a Temporal history; {HOW_TO_SAVE}"
_FETCH_IT = "which is not in these files; save it with `{command}`, and import the files together"
_UNFINISHED = "continued as new in a run that is not in these files. Import all parts together to see the outcome"


class TemporalReader(FormatReader):
    title = "Temporal history"
    has_results = True
    time_names = frozenset({"scheduled"})

    def __init__(self, path: PurePath, beginning: str, options: ImportOptions) -> None:
        super().__init__(path, beginning, options)
        self._picks = options.picks
        self._remarks: Counter[str] = Counter()

    @staticmethod
    def recognizes(beginning: str, suffix: str) -> bool:
        return bool(_HISTORY.match(beginning))

    def rows(self, text: TextIO) -> Iterator[Row]:
        """One flat record for each chain, with `started`, `scheduled` and `workflow_id` for a run id's template."""
        self._remarks.clear()
        count, parts = 0, []
        for line, events in _histories(read_values(text, max_length=_MAX_HISTORY_LENGTH)):
            count += 1
            # The file's name can stand for one workflow only.
            name = unicodedata.normalize("NFC", self.path.stem) if count == 1 else ""
            try:
                history = read_history(events)
            except RefusedError as refusal:
                yield Row(line, refusal.problems[0])
                continue
            if self.saved.add(history):
                parts.append((line, history, name))  # the rest of its chain may come later in the file
            else:
                yield self._row(line, history, name)
        if not count:
            raise UnreadableError("not_a_history", _NOT_A_HISTORY)
        yield from (self._row(*part) for part in parts if not self.saved.is_followed(part[1]))

    def _row(self, line: int, last: History, name: str) -> Row:
        workflow_id = last.workflow_id or name
        cells: dict[str, Any] = {"run_id": workflow_id, "workflow_id": workflow_id, "workflow": last.workflow}
        cells["scheduled"] = last.by_schedule and format_time(last.by_schedule)
        try:
            cells |= _cells(chain_of(last, self.saved.by_id.get, _FETCH_IT))
            cells |= self._picked(last)
        except RefusedError as refusal:
            return Row(line, refusal.problems[0], cells)
        self._remarks[_UNFINISHED] += last.status == CONTINUED
        return Row(line, cells)

    def _picked(self, last: History) -> dict[str, Any]:
        if not self._picks or last.status != "completed":
            return {}
        result = value_of(last.result)
        picked = {key: None if result is None else path.find(result, key) for key, path in self._picks.items()}
        for key, value in picked.items():
            if isinstance(value, dict | list):
                raise RefusedError("not_a_scalar", "is a list or an object; pick one value of it", key)
            self._remarks[f"completed with nothing at the path for {key}"] += value is None
        return picked

    def notes(self) -> list[str]:
        return [f"{counted(count, 'workflow')} {remark}." for remark, count in self._remarks.items() if count]

    def fill_in(self, values: dict[str, Any]) -> None:
        if "workflow" in values:
            values.setdefault("automation_id", values["workflow"])

    def drop(self, content: dict[str, Any], columns: list[str]) -> None:
        """The columns are this reader's own, so the person has lost nothing."""


def _histories(rows: Iterable[Row]) -> Iterator[tuple[int, list[Any]]]:
    """Takes `{"events": [...]}`, the HTTP API's wrapping of it, and bare events."""
    bare: list[Any] = []
    bare_line = 1
    for line, value, _ in rows:
        events = get(value, "events") or get(value, "history", "events")
        is_event = get(value, "eventType") is not None
        if bare and (not is_event or _begins_another(bare, value)):
            yield bare_line, bare
            bare = []
        if is_event:
            bare_line = bare_line if bare else line
            bare.append(value)
        elif not isinstance(events, list):
            raise UnreadableError("not_a_history", _NOT_A_HISTORY)
        elif get(value, "nextPageToken"):
            raise UnreadableError("partial_history", "is one page of a longer history; save the whole of it")
        else:
            yield line, events
    if bare:
        yield bare_line, bare


def _begins_another(bare: list[Any], event: Any) -> bool:
    """Among bare events. A history that is newest first ends with its start, which follows event 2."""
    if is_start(event):
        return is_start(bare[0]) or is_start(bare[-1]) or number_of(bare[-1]) not in (2, None)
    return len(bare) > 1 and is_start(bare[-1])


def _cells(chain: Chain) -> dict[str, Any]:
    first, last, scheduled = chain.first, chain.last, chain.scheduled
    return {
        "trace_id": first.original_id,
        "workflow": first.workflow,
        "status": last.status,
        "attempt_count": chain.attempt,
        "started": first.started and format_time(first.started),
        "scheduled": scheduled and format_time(scheduled),
        "observed_at": last.last and format_time(last.last),
        "duration_ms": None if last.status == RUNNING else milliseconds(first.due, last.last),
        "steps": [
            step | {"completed_at": step["completed_at"] and format_time(step["completed_at"])} for step in chain.steps
        ],
    }
