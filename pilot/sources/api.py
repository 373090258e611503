"""GET runs/export/."""

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request

from pilot.core.roles import Capability
from pilot.sources.exports import CONTENT_TYPES, export_runs
from pilot.sources.schemas import ExportQuery
from pilot.web.api import ApiView, operation


class RunExport(ApiView):
    @operation(
        Capability.READ, query=ExportQuery, answers={(200, kind): OpenApiTypes.STR for kind in CONTENT_TYPES.values()}
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Stream every run that matches, newest first, with its differences."""
        return export_runs(self.actor, self.query(ExportQuery))
