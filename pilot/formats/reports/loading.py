"""Hands a file's records to a store in batches, and traces each refusal back to its line."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pilot.core.errors import Problem
from pilot.core.records.reports import IngestAnswer
from pilot.formats.reports.files import Row
from pilot.formats.reports.reading import Reader

Store = Callable[[list[dict[str, Any]]], IngestAnswer]

_BATCH_RECORDS = 500
_BATCH_BYTES = 2 * 2**20


@dataclass(frozen=True, slots=True)
class Rejection:
    """An error of the ingest answer, with its place. `index` counts records from 0, over all files."""

    index: int
    field: str | None
    rule: str
    message: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {Problem(self.field, self.rule, self.message)}"


@dataclass(slots=True)
class ImportTotals:
    accepted: int = 0
    duplicates: int = 0
    rejected: int = 0

    @property
    def total(self) -> int:
        return self.accepted + self.duplicates + self.rejected


def load(reader: Reader, store: Store, totals: ImportTotals) -> Iterator[list[Rejection]]:
    """Stores one batch at each turn, adds it to `totals`, and yields its rejections in file order."""
    for batch in _batches(reader):
        problems = {place: row.content for place, row in enumerate(batch) if isinstance(row.content, Problem)}
        records = {place: row.content for place, row in enumerate(batch) if not isinstance(row.content, Problem)}
        first_index = totals.total
        if records:
            answer, places = store(list(records.values())), list(records)
            totals.accepted += answer.accepted
            totals.duplicates += answer.duplicates
            problems |= {places[e.index]: Problem(e.field, e.rule, e.message) for e in answer.errors}
        totals.rejected += len(problems)
        yield [
            Rejection(
                index=first_index + place,
                field=reader.field_name(problem.field),
                rule=problem.rule,
                message=problem.message,
                file=reader.file.label,
                line=batch[place].line,
            )
            for place, problem in sorted(problems.items())
        ]


def _batches(reader: Reader) -> Iterator[list[Row]]:
    batch: list[Row] = []
    began_at = 0
    for row in reader.rows():
        batch.append(row)
        if len(batch) == _BATCH_RECORDS or reader.file.position - began_at >= _BATCH_BYTES:
            yield batch
            batch, began_at = [], reader.file.position
    if batch:
        yield batch
