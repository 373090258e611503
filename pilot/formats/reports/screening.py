"""Validates records without a database: before they leave the host, and for a dry run."""

from typing import Any

from pilot.core.errors import RefusedError
from pilot.core.records.reports import IngestAnswer, Observation, RecordError
from pilot.formats.reports.loading import Rows


def screen(records: list[dict[str, Any]]) -> tuple[dict[int, Observation], list[RecordError]]:
    """The valid records by index, and one error for each of the others."""
    valid, errors = {}, []
    for index, record in enumerate(records):
        try:
            valid[index] = Observation.model_validate(record)
        except RefusedError as refusal:
            errors.append(RecordError(index=index, field=refusal.field, rule=refusal.rule, message=refusal.message))
    return valid, errors


def check_only(batch: Rows) -> IngestAnswer:
    """A store that keeps nothing. It cannot know of duplicates, or of a project's failure categories."""
    valid, errors = screen(batch.rows)
    return IngestAnswer(accepted=len(valid), duplicates=0, errors=tuple(errors))
