from django.urls import path

from pilot.runs.triage.api import divergences as divergence_api
from pilot.runs.triage.api import rules as rule_api
from pilot.runs.triage.api import waivers as waiver_api
from pilot.runs.triage.pages import divergences, rules, waivers

urlpatterns = [
    path("divergences/", divergences.divergence_list, name="divergences"),
    path("divergences/<int:pk>/", divergences.divergence_detail, name="divergence"),
    path("divergences/<int:pk>/fix/", divergences.fix, name="divergence-fix"),
    path("divergences/<int:pk>/accept/", divergences.accept, name="divergence-accept"),
    path("rules/", rules.rule_list, name="rules"),
    path("rules/new/", rules.new_rule, name="rule-new"),
    path("rules/preview/", rules.preview, name="rule-preview"),
    path("rules/<int:pk>/delete/", rules.delete_rule, name="rule-delete"),
    path("runs/<int:pk>/waive/", waivers.waive, name="run-waive"),
]
api_patterns = [
    path("divergences/", divergence_api.Divergences.as_view()),
    path("divergences/<int:pk>/", divergence_api.OneDivergence.as_view()),
    path("divergences/<int:pk>/fix/", divergence_api.FixDivergence.as_view()),
    path("divergences/<int:pk>/accept/", divergence_api.AcceptDivergence.as_view()),
    path("rules/", rule_api.Rules.as_view()),
    path("rules/preview/", rule_api.PreviewRule.as_view()),
    path("rules/<int:pk>/", rule_api.OneRule.as_view()),
    path("runs/<int:pk>/waive/", waiver_api.WaiveRun.as_view()),
]
