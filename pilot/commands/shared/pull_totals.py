"""What `pilot pull` says of a source."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from pilot.core.phrases import counted
from pilot.engines.pulling.puller import Pulled
from pilot.engines.settings import Source
from pilot.formats.reports.keys import shown

ALL_STORED, SOME_REJECTED, UNREADABLE = 0, 1, 2

_MAX_REJECTIONS_SHOWN = 20


class PullTotals:
    """Of one source. It tells of rejections as they come, and of the rest at the end."""

    def __init__(self, source: Source, arguments: argparse.Namespace) -> None:
        self._source, self._is_dry_run, self._is_text = source, arguments.dry_run, arguments.output == "text"
        self._accepted = self._duplicates = 0
        self._import_id: int | None = None
        self._fault = ""
        self._errors: list[dict[str, Any]] = []
        self._rows: list[dict[str, Any]] = []
        self._is_first_read = False
        self._pipelines: set[str] = set()
        self._completed: Counter[tuple[str, str, bool]] = Counter()  # by pipeline, pick, and whether it had a value

    def __str__(self) -> str:
        name, rejected = self._source.name, f"{len(self._errors):,} rejected"
        if self._is_dry_run:
            return f"{name}: {self._accepted:,} valid, {rejected}. Nothing was stored."
        return f"{name}: {self._accepted:,} stored, {self._duplicates:,} already there, {rejected}."

    @property
    def exit_code(self) -> int:
        return UNREADABLE if self._fault else SOME_REJECTED if self._errors else ALL_STORED

    def as_json(self) -> dict[str, Any]:
        answer = {"accepted": self._accepted, "duplicates": self._duplicates, "errors": self._errors}
        more = {"observations": self._rows} if self._is_dry_run else {"import_id": self._import_id}
        return answer | more | {"fault": self._fault or None}

    def tell(self, message: str, preface: str = "") -> None:
        print(f"{preface}{self._source.name}: {message}", file=sys.stderr)

    def fail(self, fault: Exception) -> None:
        self._fault = str(fault)
        self.tell(self._fault, "pilot: ")
        if self._is_text and (self._accepted or self._errors):
            print(self)

    def add_all(self, pages: Iterator[Pulled]) -> None:
        for page in pages:
            self.add(page)
        for note in self._doubts():
            self.tell(note)
        if self._is_text:
            print(self)

    def add(self, page: Pulled) -> None:
        first = self._accepted + self._duplicates + len(self._errors)
        self._accepted += page.accepted
        self._duplicates += page.duplicates
        self._import_id = page.import_id
        self._is_first_read |= page.is_first_read
        for note in page.notes:
            self.tell(note)
        for rejection in page.rejections:
            named = {"index": first + rejection.place, "trace_id": rejection.trace_id}
            self._errors.append(named | asdict(rejection.problem))
            if len(self._errors) <= _MAX_REJECTIONS_SHOWN:
                self.tell(str(rejection))
        for one in page.observed:
            self._pipelines.add(one.pipeline)
            if one.row.get("status") == "completed":
                for key in self._source.settings_of(one.pipeline).picks:
                    kind, _, name = key.partition(".")
                    self._completed[one.row["run"]["automation_id"], key, name in one.row.get(kind, ())] += 1
        valid = [one.row for one in page.observed if not one.problem] if self._is_dry_run else []
        if self._is_text:
            sys.stdout.write("".join(f"{_line(row)}\n" for row in valid))
        else:
            self._rows += valid

    def _doubts(self) -> Iterator[str]:
        """What a mistyped name looks like."""
        if len(self._errors) > _MAX_REJECTIONS_SHOWN:
            yield f"{len(self._errors) - _MAX_REJECTIONS_SHOWN:,} more were rejected. --output json lists them all."
        for (automation, key, has_value), runs in self._completed.items():
            if not has_value and not self._completed[automation, key, True]:
                yield f"{key} has no value in {counted(runs, 'completed run')} of {automation}. Is its path right?"
        if self._is_first_read and not self._pipelines:
            yield "No run was found. Check `include` and `since`."
        elif self._is_first_read:
            for name in self._source.named_pipelines:
                if name not in self._pipelines:
                    yield f"No run of {shown(name, 'a pipeline that it names')} was found. Is it spelled right?"


def _line(row: dict[str, Any]) -> str:
    values = [f"{name}={json.dumps(value)}" for kind in ("fields", "tags") for name, value in row.get(kind, {}).items()]
    steps = counted(len(row.get("steps", ())), "step")
    return "  ".join([row["run"]["automation_id"], row["run"]["run_id"], row["status"], steps, *values])
