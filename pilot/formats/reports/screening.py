"""Validates records without a database: before they leave the host, and for a dry run with no home."""

import time
from typing import Any

from pilot.core.errors import RefusedError
from pilot.core.records.admission import check_categories, check_time
from pilot.core.records.reports import IngestAnswer, Observation, RecordError
from pilot.core.times import to_ns
from pilot.formats.reports.loading import Rows


def screen(records: list[dict[str, Any]]) -> tuple[dict[int, Observation], list[RecordError]]:
    """The valid records by index, and one error for each of the others."""
    valid, errors = {}, []
    for index, record in enumerate(records):
        try:
            valid[index] = Observation.model_validate(record)
        except RefusedError as refusal:
            errors.append(RecordError.of(index, refusal))
    return valid, errors


def check_only(batch: Rows) -> IngestAnswer:
    """A store that keeps nothing, and answers as a new home would."""
    valid, errors = screen(batch.rows)
    now = time.time_ns()
    for index, record in valid.items():
        try:
            check_time(to_ns(record.observed_at) if record.observed_at else now, now)
            check_categories(record)
        except RefusedError as refusal:
            errors.append(RecordError.of(index, refusal))
    return IngestAnswer(accepted=len(batch.rows) - len(errors), duplicates=0, errors=tuple(errors))
