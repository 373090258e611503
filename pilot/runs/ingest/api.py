"""POST events/, observations/ and shadow-comparisons/."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from pydantic import RootModel, create_model
from rest_framework.request import Request

from pilot.core.errors import RefusedError
from pilot.core.records import RunnerShadowEvent
from pilot.core.records.reports import IngestAnswer, Observation, ShadowComparison
from pilot.core.roles import Capability
from pilot.core.validation.base import Record
from pilot.formats.wire import parse_records
from pilot.runs.ingest.schemas import SideQuery
from pilot.runs.ingest.services import ReportKind, count_unreadable, ingest
from pilot.web.api import ApiView, Method, Refusal, answer, operation

_LINE_TYPES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines")


class IngestRefusal(RootModel[IngestAnswer | Refusal]):
    """Every record was refused, or the body could not be read."""


def _takes(record: Any, query: type[Record] | None = None) -> Callable[[Method], Method]:
    one_or_more = create_model(f"{record.__name__}Batch", __base__=RootModel[record | list[record]])
    body = {"application/json": one_or_more, "application/x-ndjson": record}
    return operation(Capability.REPORT, body=body, query=query, answers={200: IngestAnswer, 400: IngestRefusal})


class _Reports(ApiView):
    def take(self, kind: ReportKind, side: str = "") -> HttpResponse:
        is_lines = self.request.content_type.lower().startswith(_LINE_TYPES)
        try:
            records = parse_records(self.raw_body(), lines=is_lines)
        except RefusedError as refusal:
            count_unreadable(self.actor, kind, refusal.rule)
            raise
        result = ingest(self.actor, kind, records, side=side)
        return answer(result, 400 if result.errors and not (result.accepted or result.duplicates) else 200)


class Events(_Reports):
    @_takes(RunnerShadowEvent)
    def post(self, request: Request) -> HttpResponse:
        """Report the boundaries that a runner passed: one event, an array, or JSON Lines."""
        return self.take("events")


class Observations(_Reports):
    @_takes(Observation, SideQuery)
    def post(self, request: Request) -> HttpResponse:
        """Report how runs stand on one side. Verdicts are readable as soon as this answers."""
        return self.take("observations", self.query(SideQuery).side or "")


class ShadowComparisons(_Reports):
    @_takes(ShadowComparison)
    def post(self, request: Request) -> HttpResponse:
        """Attach fields to runs. They are shown, never judged."""
        return self.take("comparisons")
