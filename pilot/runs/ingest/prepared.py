"""A checked record as it is stored, with all that can be worked out before the lock is taken.

It does not hold the record itself, which is several times the size: a batch that fits the processor's cache is quicker.
"""

from typing import NamedTuple

from pydantic_core import from_json

from pilot.core.comparison.differences import Document
from pilot.core.comparison.judge import digest_of
from pilot.core.records import RunnerShadowEvent
from pilot.core.records.keys import RunKey
from pilot.core.records.reports import Observation, ShadowComparison
from pilot.core.times import to_ns

Reported = RunnerShadowEvent | Observation | ShadowComparison


class PreparedReport(NamedTuple):
    project: str
    key: RunKey | None
    digest: int
    observed_ns: int
    received_ns: int
    has_time: bool
    document: Document
    document_json: str


def prepare(record: Reported, received_ns: int, salt: bytes = b"") -> PreparedReport:
    content = record.__pydantic_serializer__.to_json(record, exclude_defaults=True)
    document, time = from_json(content), record.__dict__.get("observed_at")
    run = document.get("run")
    return PreparedReport(
        (run or document)["project_id"],
        (run["project_id"], run["automation_id"], run["run_id"]) if run else None,
        digest_of(content + salt),
        to_ns(time) if time else received_ns,
        received_ns,
        time is not None,
        document,
        content.decode(),
    )
