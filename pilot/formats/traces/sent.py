"""Which spans and attributes pilot reads, in either encoding. Nothing here is screened yet."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from pilot.core.errors import RefusedError, TooLargeError
from pilot.core.records.reports import MAX_BODY_BYTES, MAX_RECORDS
from pilot.core.validation.values import MAX_FIELDS

RUN_ID, SIDE, PROJECT, AUTOMATION = "pilot.run_id", "pilot.side", "pilot.project_id", "pilot.automation_id"
ITEM, FIELDS, TAGS = "pilot.item", "pilot.fields.", "pilot.tags."
STEP_IDS = ("pilot.step_id", "cicd.pipeline.task.name")
VERSIONS = ("pilot.workflow_version", "service.version")
MARKERS = (RUN_ID, *STEP_IDS)  # what makes a span a run or a step
STATUS_ERROR = 2
NOT_A_SCALAR = ()  # stands for an array, a map or bytes, which are never read

_NAMES = frozenset({*MARKERS, *VERSIONS, SIDE, PROJECT, AUTOMATION, ITEM})
_HAS_REMOTE_PARENT = 0x200

Value = str | int | float | bool | tuple[()] | None
Attributes = dict[str, Value]
Unread = TypeVar("Unread")


class SentSpan(NamedTuple):
    trace_id: str
    span_id: str
    parent_id: str
    flags: int
    name: str
    start_ns: int
    end_ns: int
    has_failed: bool
    own: Attributes
    resource: Attributes

    @property
    def is_step(self) -> bool:
        return is_marked(self.own, STEP_IDS) or (
            RUN_ID not in self.own and self._is_outermost and is_marked(self.resource, STEP_IDS)
        )

    @property
    def is_run(self) -> bool:
        return not self.is_step and (RUN_ID in self.own or (self._is_outermost and RUN_ID in self.resource))

    @property
    def _is_outermost(self) -> bool:
        """A marker on a resource is about its process's work, not about each query and call that the work makes."""
        return not self.parent_id.strip("0") or bool(self.flags & _HAS_REMOTE_PARENT) or AUTOMATION in self.own

    def first(self, *names: str) -> tuple[str, Value]:
        """The attribute, and its value: from the span, and then from its resource."""
        for attributes in (self.own, self.resource):
            for name in names:
                if attributes.get(name) not in (None, ""):
                    return name, attributes[name]
        return names[0], ""

    def under(self, prefix: str) -> Attributes:
        both = self.resource | self.own
        return {name.removeprefix(prefix): value for name, value in both.items() if name.startswith(prefix)}


def is_marked(attributes: Attributes, markers: Iterable[str] = MARKERS) -> bool:
    return any(marker in attributes for marker in markers)


def read_attributes(pairs: Iterable[tuple[str, Unread]], read: Callable[[Unread], Value]) -> Attributes:
    """Only pilot's are read. Of too many fields or tags, it keeps enough to have the span refused."""
    found: Attributes = {}
    counts: Counter[bool] = Counter()
    for name, value in pairs:
        if name in _NAMES or name in found:
            found[name] = read(value)
        elif name.startswith((FIELDS, TAGS)) and counts[name.startswith(TAGS)] <= MAX_FIELDS:
            counts[name.startswith(TAGS)] += 1
            found[name] = read(value)
    return found


def runs_and_steps(spans: Iterable[SentSpan]) -> list[SentSpan]:
    found: list[SentSpan] = []
    size = 0
    for span in spans:
        if span.is_run:  # a resource's fields are sent once, and stored with each of its runs
            size += sum(len(name) + len(str(value)) for name, value in span.resource.items())
        elif not span.is_step:
            continue
        found.append(span)
        if len(found) > MAX_RECORDS:
            raise TooLargeError("too_many_records", f"a request holds at most {MAX_RECORDS:,} runs and steps")
        if size > MAX_BODY_BYTES:
            raise TooLargeError("body_too_large", "a request holds at most 16 MiB, with each run's resource counted")
    return found


def malformed(cause: str) -> RefusedError:
    return RefusedError("invalid_otlp", f"the body is not an OTLP export of traces: {cause}")
