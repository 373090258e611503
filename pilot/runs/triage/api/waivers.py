from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from pilot.core.roles import Capability
from pilot.runs.search.api import RunRow
from pilot.runs.search.selectors import visible_runs
from pilot.runs.triage import waivers
from pilot.runs.triage.schemas import RunWaiver
from pilot.web.api import ApiView, answer, operation


class WaiveRun(ApiView):
    @operation(Capability.APPROVE, body=RunWaiver, answers=RunRow)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Take a run that misses a side out of coverage. The next decision lists it. Any other run is 409."""
        runs = visible_runs(self.actor)
        waivers.waive_run(self.actor, get_object_or_404(runs, pk=pk), self.body(RunWaiver).reason)
        return answer(RunRow.of(runs.get(pk=pk)))

    @operation(Capability.APPROVE, answers={204: None})
    def delete(self, request: Request, pk: int) -> HttpResponse:
        """Count a waived run again."""
        waivers.count_again(self.actor, get_object_or_404(visible_runs(self.actor), pk=pk))
        return HttpResponse(status=204)
