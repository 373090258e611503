"""A checked record, with all that can be worked out before the lock is taken."""

from typing import Generic, NamedTuple, TypeVar

from pilot.core.comparison.judge import digest_of
from pilot.core.records import SafeAutomationRunRef
from pilot.core.records.keys import RunKey
from pilot.core.times import to_ns
from pilot.core.validation.base import Record

R = TypeVar("R", bound=Record)


class PreparedReport(NamedTuple, Generic[R]):
    record: R
    key: RunKey | None
    digest: int
    observed_ns: int
    received_ns: int
    has_time: bool
    document_json: str


def prepare(record: R, received_ns: int, salt: bytes = b"") -> PreparedReport[R]:
    content = record.__pydantic_serializer__.to_json(record, exclude_defaults=True)
    values = vars(record)
    run: SafeAutomationRunRef | None = values["run"]
    time = values.get("observed_at")
    return PreparedReport(
        record,
        (run.project_id, run.automation_id, run.run_id) if run else None,
        digest_of(content + salt),
        to_ns(time) if time else received_ns,
        received_ns,
        time is not None,
        content.decode(),
    )
