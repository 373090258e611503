from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from pilot.core.roles import Capability
from pilot.cutover.coverage.selectors import SegmentRow, segment_rows
from pilot.runs.automations.selectors import visible_automations
from pilot.web.api import Answer, ApiView, answer, operation


class Segments(Answer):
    results: list[SegmentRow]


class AutomationSegments(ApiView):
    @operation(Capability.READ, answers=Segments)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """The evidence by tag: by key, and then the most mismatches first."""
        return answer(Segments(results=segment_rows(get_object_or_404(visible_automations(self.actor), pk=pk))))
