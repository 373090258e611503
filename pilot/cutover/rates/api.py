from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from pilot.core.roles import Capability
from pilot.cutover.rates.documents import RateTable
from pilot.cutover.rates.selectors import rate_table
from pilot.runs.automations.selectors import visible_automations
from pilot.web.api import ApiView, answer, operation


class AutomationRates(ApiView):
    @operation(Capability.READ, answers=RateTable)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """How often each side fails, by each side's first result: the whole run, then each step."""
        return answer(rate_table(get_object_or_404(visible_automations(self.actor), pk=pk)))
