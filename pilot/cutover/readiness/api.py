from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from pilot.core.roles import Capability
from pilot.cutover.readiness.documents import Readiness
from pilot.cutover.readiness.schemas import Justification
from pilot.cutover.readiness.selectors import readiness_of
from pilot.cutover.readiness.services import restart_evidence
from pilot.runs.automations.selectors import visible_automations
from pilot.web.api import ApiView, answer, operation


class AutomationReadiness(ApiView):
    @operation(Capability.READ, answers=Readiness)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """May this automation cut over? The verdict, its figures and each check, judged now."""
        return answer(readiness_of(get_object_or_404(visible_automations(self.actor), pk=pk)))


class EvidenceRestart(ApiView):
    @operation(Capability.APPROVE, body=Justification, answers=Readiness)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Leave every run so far out of readiness. The next decision shows what was left out, and why."""
        found = visible_automations(self.actor)
        restart_evidence(self.actor, get_object_or_404(found, pk=pk), self.body(Justification))
        return answer(readiness_of(found.get(pk=pk)))
