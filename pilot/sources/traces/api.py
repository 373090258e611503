"""POST otlp/v1/traces. Its answers are OTLP's, in the encoding of the request."""

from typing import Any

from django.http import HttpResponse
from pydantic import BaseModel, Field
from rest_framework.request import Request

from pilot.core.errors import RefusedError, UnsupportedError
from pilot.core.roles import Capability
from pilot.formats.traces import encoding_of
from pilot.formats.traces.sent import runs_and_steps
from pilot.runs.ingest.services import count_unreadable
from pilot.sources.traces.services import take_spans
from pilot.web.api import ApiView, operation


class TraceExport(BaseModel):
    """OTLP's ExportTraceServiceRequest."""

    resource_spans: list[dict[str, Any]] = Field([], alias="resourceSpans")


class PartialSuccess(BaseModel):
    rejected_spans: str = Field(alias="rejectedSpans")
    error_message: str = Field(alias="errorMessage")


class TraceAnswer(BaseModel):
    partial_success: PartialSuccess | None = Field(None, alias="partialSuccess")


class TraceRefusal(BaseModel):
    """A google.rpc.Status."""

    message: str


class Traces(ApiView):
    @operation(
        Capability.REPORT,
        body=TraceExport,
        answers={200: TraceAnswer, **dict.fromkeys((400, 401, 403, 408, 413, 415, 503), TraceRefusal)},
    )
    def post(self, request: Request) -> HttpResponse:
        """Report runs and steps as OpenTelemetry spans: OTLP/HTTP, in JSON or as application/x-protobuf."""
        try:
            if not (encoding := encoding_of(request.content_type)):
                message = "Content-Type must be application/x-protobuf or application/json"
                raise UnsupportedError("unsupported_media_type", message)
            spans = runs_and_steps(encoding.spans(self.raw_body()))
        except RefusedError as refusal:
            count_unreadable(self.actor, "observations", refusal.rule)
            raise
        taken = take_spans(self.actor, spans)
        return HttpResponse(encoding.success(taken.rejected, taken.message), content_type=encoding.media_type)
