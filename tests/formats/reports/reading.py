"""Reads text as an import would, and keeps what would have been stored."""

import io
import json
from dataclasses import dataclass

from pilot.formats import reports


class Pipe(io.BytesIO):
    def seekable(self):
        return False

    def seek(self, *arguments):
        raise io.UnsupportedOperation


@dataclass
class Read:
    records: list
    rejections: list
    notes: str

    @property
    def faults(self):
        return [(rejection.line, rejection.field, rejection.rule) for rejection in self.rejections]

    @property
    def run_ids(self):
        return [record["run"]["run_id"] for record in self.records]

    def column(self, key):
        return [record.get(key) for record in self.records]


def read(content, name="runs.csv", stream=io.BytesIO, **options):
    given = reports.parse_options(**{"side": "current", "project": "shop", "automation": "invoices", **options})
    reader = reports.Reader(
        reports.ReportFile(stream(content.encode() if isinstance(content, str) else content), name), given
    )
    records = []

    def store(batch):
        valid, _ = reports.screen(batch.rows)
        records.extend(json.loads(record.model_dump_json(exclude_defaults=True)) for record in valid.values())
        return reports.check_only(batch)

    totals = reports.ImportTotals()
    rejections = [rejection for batch in reports.load(reader, store, totals) for rejection in batch]
    return Read(records, rejections, "\n".join([*reader.notes(), *totals.notes()]))
