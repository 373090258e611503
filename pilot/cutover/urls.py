from django.urls import path

from pilot.cutover.coverage import api as coverage_api
from pilot.cutover.coverage import pages as coverage
from pilot.cutover.decisions import api as decisions_api
from pilot.cutover.decisions import pages as decisions
from pilot.cutover.rates import api as rates_api
from pilot.cutover.rates import pages as rates
from pilot.cutover.readiness import api as readiness_api
from pilot.cutover.readiness.pages import policy, readiness

urlpatterns = [
    path("automations/<int:pk>/readiness/", readiness.readiness, name="readiness"),
    path("automations/<int:pk>/restart-evidence/", readiness.restart, name="restart-evidence"),
    path("automations/<int:pk>/offer/", readiness.take_offer, name="take-offer"),
    path("automations/<int:pk>/segments/", coverage.segments, name="segments"),
    path("automations/<int:pk>/coverage/", coverage.coverage, name="coverage"),
    path("automations/<int:pk>/sample/", coverage.sample, name="sample"),
    path("automations/<int:pk>/waive/", coverage.waive, name="waive"),
    path("automations/<int:pk>/rates/", rates.rates, name="rates"),
    path("automations/<int:pk>/decide/", decisions.new_decision, name="new-decision"),
    path("automations/<int:pk>/policy/", policy.automation_policy, name="policy"),
    path("projects/<int:pk>/policy/", policy.project_policy, name="project-policy"),
    path("decisions/", decisions.decision_list, name="decisions"),
    path("decisions/<int:pk>/", decisions.decision_detail, name="decision"),
    path("decisions/<int:pk>/evidence.json", decisions.evidence_json, name="evidence-json"),
    path("decisions/<int:pk>/evidence.html", decisions.evidence_html, name="evidence-html"),
]
api_patterns = [
    path("automations/<int:pk>/readiness/", readiness_api.AutomationReadiness.as_view()),
    path("automations/<int:pk>/restart-evidence/", readiness_api.EvidenceRestart.as_view()),
    path("automations/<int:pk>/segments/", coverage_api.AutomationSegments.as_view()),
    path("automations/<int:pk>/rates/", rates_api.AutomationRates.as_view()),
    path("decisions/", decisions_api.Decisions.as_view()),
    path("decisions/<int:pk>/", decisions_api.OneDecision.as_view()),
    path("decisions/<int:pk>/approve/", decisions_api.DecisionApproval.as_view()),
    path("decisions/<int:pk>/decline/", decisions_api.DecisionDecline.as_view()),
    path("decisions/<int:pk>/withdraw/", decisions_api.DecisionWithdrawal.as_view()),
    path("decisions/<int:pk>/evidence.json", decisions_api.EvidenceJson.as_view()),
    path("decisions/<int:pk>/evidence.html", decisions_api.EvidenceHtml.as_view()),
]
