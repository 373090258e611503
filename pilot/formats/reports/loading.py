"""Hands a file's records to a store in batches, and traces each refusal back to its line."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pilot.core.errors import Problem
from pilot.core.phrases import counted
from pilot.core.records.refusals import refused_row
from pilot.core.records.reports import IngestAnswer
from pilot.formats.reports.files import Row
from pilot.formats.reports.reading import Reader


class Rows(NamedTuple):
    """Rows that follow one another in a file. One that could not be read has a stand-in, which is refused."""

    file: str
    first_row: int
    rows: list[dict[str, Any]]


Store = Callable[[Rows], IngestAnswer]

_MAX_RUNS_WATCHED = 200_000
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
    reruns: int = 0  # rows for a run and side that an earlier row has, in any of the files
    _seen: set[int] = field(default_factory=set)

    @property
    def total(self) -> int:
        return self.accepted + self.duplicates + self.rejected

    def watch(self, record: dict[str, Any]) -> None:
        run = record["run"]
        identity = hash(repr((record["side"], run["project_id"], run["automation_id"], run["run_id"])))
        self.reruns += identity in self._seen
        if len(self._seen) < _MAX_RUNS_WATCHED:
            self._seen.add(identity)

    def notes(self) -> list[str]:
        if not self.reruns:
            return []
        return [
            f"{counted(self.reruns, 'row')} had the same run id and side as an earlier row. Such rows are reruns: the"
            " latest is judged, and readiness still counts an earlier wrong result. If they are separate runs,"
            " withdraw this import, and make --run-id more exact."
        ]


def load(reader: Reader, store: Store, totals: ImportTotals) -> Iterator[list[Rejection]]:
    """Stores one batch at each turn, adds it to `totals`, and yields its rejections in file order."""
    first_row = 0
    for batch in _batches(reader):
        problems = {place: row.content for place, row in enumerate(batch) if isinstance(row.content, Problem)}
        rows = [refused_row(r.names, r.content.rule) if isinstance(r.content, Problem) else r.content for r in batch]
        answer, first_index = store(Rows(reader.digest, first_row, rows)), totals.total
        problems = {error.index: Problem(error.field, error.rule, error.message) for error in answer.errors} | problems
        first_row += len(batch)
        totals.accepted += answer.accepted
        totals.duplicates += answer.duplicates
        totals.rejected += len(problems)
        for place, row in enumerate(rows):
            if place not in problems:
                totals.watch(row)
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
