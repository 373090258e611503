"""Reads one file of any report format, and says what it assumed and left out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, TextIO

from pilot.core.errors import Problem, RefusedError
from pilot.formats.reports.dates import AMBIGUOUS_DATE
from pilot.formats.reports.documents import read_lines, read_values
from pilot.formats.reports.keys import RUN_KEYS, shown
from pilot.formats.reports.layout import Layout
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.shaping import Shaper
from pilot.formats.reports.source import Row, Source, UnreadableError
from pilot.formats.reports.tables import dropped_columns, find_header, read_table
from pilot.formats.reports.temporal import read_histories

_HISTORY = re.compile(r'\[?\s*\{\s*"(?:events|history|event_?[iI]d|event_?[tT]ype|event_?[tT]ime)"\s*:')
_JSON = re.compile(r'\{\s*(?:["}]|$)|\[\s*(?:[{\[\]]|$)')
_ONE_OBJECT_A_LINE = re.compile(r"^\{.*\}[ \t]*$", re.MULTILINE)
_SHORT_IDENTIFIER = re.compile(r"(?:run\.)?[A-Za-z_][A-Za-z0-9_]{0,31}")
_MAX_NAMES_LISTED = 50
_MAX_IDS_WATCHED = 50_000


class Reader:
    """Making one surveys the file, so a fault of the whole file is an UnreadableError before anything is stored."""

    def __init__(self, source: Source, options: ImportOptions) -> None:
        self.source = source
        self._options = options
        beginning = source.beginning(options.encoding)
        if not beginning.strip():
            raise UnreadableError("empty_file", "is empty")
        self.format = options.format or _format_of(beginning.lstrip(), source.path.suffix.lower())
        if self.format == "json" and _format_of(beginning.lstrip(), "") == "jsonl":
            self.format = "jsonl"  # read this way, a broken line costs only itself
        self._header = find_header(beginning, options) if self.format == "csv" else None
        self._shaper = Shaper(options, is_table=self.format == "csv", is_temporal=self.format == "temporal")
        self._shaper.numbers.separates_with_commas = not self._header or self._header.separator == ","
        self._layout_for = lru_cache(maxsize=64)(partial(Layout, options=options, is_json=True))
        self._dropped = dict.fromkeys(dropped_columns(self._header) if self._header else ())
        self._built_ids: set[int] = set()
        self._shared_ids = 0
        self._survey()

    def rows(self) -> Iterator[Row]:
        """Records in the API's shape, not yet validated."""
        with self.source.text(self._options.encoding) as text:
            for line, content in self._raw_rows(text):
                try:
                    yield Row(line, content if isinstance(content, Problem) else self._record(content))
                except RefusedError as refusal:
                    yield Row(line, refusal.problems[0])

    def field_name(self, field: str | None) -> str | None:
        """A refusal's field, as the file names it."""
        return field.removeprefix("run.") if field and self.format == "csv" else field

    def notes(self) -> list[str]:
        """Sentences for the person who imports, complete once the rows have been read."""
        shaper, notes = self._shaper, []
        if self._dropped:
            names = list(self._dropped)
            more = " and more" if len(names) > _MAX_NAMES_LISTED else ""
            notes.append(
                f"Dropped, and not stored: {', '.join(names[:_MAX_NAMES_LISTED])}{more}. --map keeps a column."
            )
        if shaper.clock.has_assumed_zone:
            notes.append(f"Times with no offset were read as {shaper.clock.zone}; --timezone changes that.")
        if orders := shaper.clock.inferred_orders():
            notes.append(f"Dates were read {' and '.join(orders)}; --date-order changes that.")
        if shaper.numbers.has_respelled:
            notes.append(f"Numbers were read with a decimal {shaper.numbers.mark}; --decimal-mark changes that.")
        if shaper.numbers.has_kept_formatted:
            notes.append("Fields that look like formatted numbers were kept as typed; --decimal-mark reads them.")
        if shaper.has_read_null:
            notes.append("Cells that hold NULL or \\N were read as empty.")
        if shaper.timeless:
            notes.append(f"{_rows(shaper.timeless)} had no observed_at, so the time of the import counts instead.")
        notes += [
            f"{_rows(count)} named a different {shown(key, 'field')} than was given, and kept it."
            for key, count in shaper.overruled.items()
        ]
        if self._shared_ids:
            notes.append(
                f"{_rows(self._shared_ids)} got the same run id as an earlier row. Only a run's latest row is judged; "
                "if they are separate runs, make --run-id more exact."
            )
        return notes

    def _survey(self) -> None:
        if self.source.is_surveyed_whole:
            self._survey_text(head_only=False)
        else:
            with suppress(UnreadableError):  # the beginning of a pipe ends anywhere
                self._survey_text(head_only=True)
        if line := self._shaper.clock.unsettled_line():
            raise UnreadableError("ambiguous_date", f"line {line} has a date that {AMBIGUOUS_DATE}")

    def _survey_text(self, *, head_only: bool) -> None:
        with self.source.text(self._options.encoding, head_only=head_only) as text:
            for line, content in self._raw_rows(text):
                if not isinstance(content, Problem):
                    self._shaper.survey(*self._flat(content), line)

    def _raw_rows(self, text: TextIO) -> Iterator[Row]:
        if self._header:
            return read_table(text, self._header)
        if self.format == "temporal":
            return read_histories(text, self.source.path.stem)
        return read_lines(text) if self.format == "jsonl" else read_values(text)

    def _flat(self, content: dict[str, Any]) -> tuple[dict[str, Any], Layout]:
        if self._header:
            return content, self._header.layout
        if isinstance(run := content.get("run"), dict):
            content = content | {key if key in RUN_KEYS else f"run.{key}": value for key, value in run.items()}
            del content["run"]
        return content, self._layout_for(tuple(content))

    def _record(self, content: dict[str, Any]) -> dict[str, Any]:
        cells, layout = self._flat(content)
        if layout.repeated:
            raise RefusedError("repeated_key", "is given twice, in different spellings", layout.repeated[0])
        if not layout.kept and any(map(_is_records, cells.values())):
            advice = "holds its records under a key; take the list out first, as `jq .KEY` does"
            raise RefusedError("wrapped_records", advice)
        record = self._shaper.shape(cells, layout)
        if layout.dropped and self.format in ("json", "jsonl"):
            if cells is not content:
                # A record in the API's own shape is held to the API's rule: a misspelt key is refused, not lost.
                name = layout.dropped[0]
                field = shown(name, "") if _SHORT_IDENTIFIER.fullmatch(name) else ""
                raise RefusedError("unknown_key", "is not a known key", field or None)
            if len(self._dropped) <= _MAX_NAMES_LISTED:
                self._dropped.update(dict.fromkeys(shown(key, "an unnamed key") for key in layout.dropped))
        if self._options.run_id:
            run = record["run"]
            identity = hash(repr((record["side"], run["project_id"], run["automation_id"], run["run_id"])))
            self._shared_ids += identity in self._built_ids
            if len(self._built_ids) < _MAX_IDS_WATCHED:
                self._built_ids.add(identity)
        return record


def _format_of(beginning: str, suffix: str) -> str:
    if _HISTORY.match(beginning):
        return "temporal"
    if suffix in (".jsonl", ".ndjson") and not beginning.startswith("["):
        return "jsonl"
    if not (_JSON.match(beginning) or suffix == ".json"):
        return "csv"
    first_lines = "\n".join(beginning.split("\n", 3)[:3])
    is_spread_out = beginning.startswith(("[", "{\n"))
    return "jsonl" if not is_spread_out and _ONE_OBJECT_A_LINE.search(first_lines) else "json"


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
