"""sources/: how each stands, the turns of `pilot pull --url`, and retiring one."""

from typing import Self

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework.request import Request

from pilot.core.records.vocabulary import Side
from pilot.core.roles import Capability
from pilot.engines.pulling.turns import PageRead, Turn, TurnRequest
from pilot.sources.following.schemas import Retirement, SourceQuery
from pilot.sources.following.selectors import filter_sources, visible_sources
from pilot.sources.following.services import end_turn, retire_source, take_turn
from pilot.sources.models.engines import EngineSource, SourceState
from pilot.web.api import Answer, ApiView, Timestamp, answer, operation, page_of


class SourceRow(Answer):
    id: int
    project_id: str
    name: str
    side: Side
    engine: str
    state: SourceState
    automations: list[str]
    import_id: int | None
    read_at: Timestamp | None
    lag_seconds: int = Field(description="Since the last moment up to which everything has been read.")
    runs_read: int
    runs_rejected: int
    last_rejection: str | None
    failures: int = Field(description="In a row. 0: the last error is over.")
    last_error: str | None
    last_error_at: Timestamp | None

    @classmethod
    def of(cls, source: EngineSource) -> Self:
        return cls(
            id=source.pk,
            project_id=source.project.ref,
            name=source.name,
            side=Side(source.side),
            engine=source.engine,
            state=source.state,
            automations=source.automation_refs,
            import_id=source.filling_id,
            read_at=source.read_ns,
            lag_seconds=source.lag_ms // 1000,
            runs_read=source.runs_read,
            runs_rejected=source.runs_rejected,
            last_rejection=source.rejection or None,
            failures=source.failures,
            last_error=source.last_error or None,
            last_error_at=source.fault_ns,
        )


class TurnEnded(Answer):
    """Ask for the next turn."""


class Sources(ApiView):
    @operation(Capability.READ, query=SourceQuery, answers=page_of(SourceRow))
    def get(self, request: Request) -> HttpResponse:
        """List the sources that read an engine, newest first."""
        query = self.query(SourceQuery)
        return self.page(filter_sources(self.actor, query), query, lambda rows: map(SourceRow.of, rows))


class OneSource(ApiView):
    @operation(Capability.READ, answers=SourceRow)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """One source."""
        return answer(SourceRow.of(get_object_or_404(visible_sources(self.actor), pk=pk)))


class Retire(ApiView):
    @operation(Capability.APPROVE, body=Retirement, answers=SourceRow)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Say that it is no longer followed, so that readiness stops waiting for it."""
        retire_source(self.actor, get_object_or_404(visible_sources(self.actor), pk=pk), self.body(Retirement))
        return answer(SourceRow.of(visible_sources(self.actor).get(pk=pk)))


class Turns(ApiView):
    @operation(Capability.REPORT, body=TurnRequest, answers=Turn)
    def post(self, request: Request) -> HttpResponse:
        """Ask which page of a source to read, as `pilot pull --url` does. Its rows go to the import."""
        return answer(take_turn(self.actor, self.body(TurnRequest)))


class Pages(ApiView):
    @operation(Capability.REPORT, body=PageRead, answers=TurnEnded)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """End a turn, with the cursor to go on from, or a fault."""
        end_turn(self.actor, get_object_or_404(visible_sources(self.actor), pk=pk), self.body(PageRead))
        return answer(TurnEnded())
