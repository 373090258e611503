"""A filtered list of runs with their differences, as CSV or JSON Lines, a batch at a time."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import chain, starmap
from typing import Any

from django.db import DatabaseError, InterfaceError
from django.http import StreamingHttpResponse

from pilot.core.actor import Actor
from pilot.core.comparison.differences import Difference
from pilot.core.segments import tag_text
from pilot.core.times import format_time, from_ns
from pilot.core.validation.invisible import spelled_out
from pilot.runs.models import Run
from pilot.runs.search.selectors import filter_runs
from pilot.sources.schemas import ExportQuery

CONTENT_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}
COLUMNS = (
    *("project_id", "automation_id", "run_id", "verdict", "time", "current_status", "shadow_status"),
    *("current_duration_ms", "shadow_duration_ms", "shadow_origin", "status_only", "input_ref", "divergence", "id"),
    *("differences", "tags", "waived"),
)

_BATCH = 500
# Where the list separator is a semicolon, a spreadsheet starts a new cell at each one, whatever the quoting.
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[-=+@＝＋－＠])')
_MAX_CELL_LENGTH = 30_000  # Excel spills a cell of over 32,767 characters into the next row
_CUT_SHORT = "This export is incomplete: the database stopped answering. Export again."


def export_runs(actor: Actor, query: ExportQuery, *, for_spreadsheet: bool = False) -> StreamingHttpResponse:
    """`for_spreadsheet` begins a CSV with the byte-order mark from which Excel knows UTF-8."""
    batches = filter_runs(actor, query).batches(_BATCH)
    # The first query is made now, while a failure can still be answered with an error status.
    batches = chain([next(batches, [])], batches)
    chunks = _csv(batches, "\ufeff" if for_spreadsheet else "") if query.format == "csv" else _json_lines(batches)
    return StreamingHttpResponse(
        _marking_cut_off(chunks),
        content_type=f"{CONTENT_TYPES[query.format]}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="runs.{query.format}"', "Cache-Control": "no-store"},
    )


def _marking_cut_off(chunks: Iterator[str]) -> Iterator[str]:
    """Once the status is sent, only the file itself can say that runs are missing from it."""
    try:
        yield from chunks
    except (DatabaseError, InterfaceError):
        yield _CUT_SHORT + "\n"
        raise


def _facts(run: Run) -> dict[str, Any]:
    return {
        "project_id": run.automation.project.ref,
        "automation_id": run.automation.ref,
        "run_id": run.ref,
        "verdict": run.verdict,
        "time": format_time(from_ns(run.time_ns)),
        "current_status": run.current_status or None,
        "shadow_status": run.shadow_status or None,
        "current_duration_ms": _plainly(run.current_duration_ms),
        "shadow_duration_ms": _plainly(run.shadow_duration_ms),
        "shadow_origin": run.shadow_origin or None,
        "status_only": run.status_only,
        "input_ref": run.input_ref,
        "divergence": run.divergence_id,
        "id": run.pk,
    }


def _plainly(number: float | None) -> float | None:
    return int(number) if number is not None and number == int(number) else number


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _json_lines(batches: Iterator[list[Run]]) -> Iterator[str]:
    for runs in batches:
        rows = (
            _facts(run)
            | {"differences": [found._asdict() for found in run.differences], "tags": run.tags, "waived": run.is_waived}
            for run in runs
        )
        # Escaped to ASCII, since some readers also end a line at U+2028.
        yield "".join(json.dumps(row) + "\n" for row in rows)


def _csv(batches: Iterator[list[Run]], mark: str) -> Iterator[str]:
    yield mark + ",".join(COLUMNS) + "\r\n"
    for runs in batches:
        text = io.StringIO()
        for run in runs:
            tags = " ".join(starmap(tag_text, run.tags.items()))
            csv.writer(text).writerow(
                map(_cell, (*_facts(run).values(), _summary(run.differences), tags, run.is_waived))
            )
        yield text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return _json(value)
    return _FORMULA.sub("'", spelled_out(value)) if isinstance(value, str) else value


def _summary(differences: list[Difference]) -> str:
    parts, length = [], 0
    for place, found in enumerate(differences):
        name = found.field if found.key is None else f"{found.field}.{found.key}"
        excuse = f" (excused by {found.excused_by})" if found.excused_by else ""
        part = spelled_out(f"{name}: {_json(found.current)} -> {_json(found.shadow)}{excuse}")
        if (length := length + len(part) + part.count(";") + len(" | ")) > _MAX_CELL_LENGTH:
            parts.append(f"{len(differences) - place:,} more, which JSON Lines lists")
            break
        parts.append(part)
    return " | ".join(parts)
