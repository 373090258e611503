"""GET runs/export/, and POST imports/check/."""

from django.http import HttpResponse, StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request

from pilot.core.records.reports import IngestAnswer
from pilot.core.roles import Capability
from pilot.formats.reports import Rows
from pilot.runs.imports.schemas import ImportRows
from pilot.sources.exports import CONTENT_TYPES, export_runs
from pilot.sources.schemas import ExportQuery
from pilot.sources.stores import check_rows
from pilot.web.api import ApiView, answer, operation


class RunExport(ApiView):
    @operation(
        Capability.READ, query=ExportQuery, answers={(200, kind): OpenApiTypes.STR for kind in CONTENT_TYPES.values()}
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Stream every run that matches, newest first, with its differences."""
        return export_runs(self.actor, self.query(ExportQuery))


class ImportCheck(ApiView):
    @operation(Capability.REPORT, body=ImportRows, answers=IngestAnswer)
    def post(self, request: Request) -> HttpResponse:
        """Say which rows an import would refuse, and store nothing. Duplicates count as accepted."""
        body = self.body(ImportRows)
        return answer(check_rows(self.actor, Rows(body.file, body.first_row, list(body.rows))))
