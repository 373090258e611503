from django.urls import path

from pilot.overview import api
from pilot.overview.audit_log import api as audit_api
from pilot.overview.audit_log import pages as audit
from pilot.overview.pages import automation, credit, inbox, intake, programme, versions

urlpatterns = [
    path("", programme.overview, name="overview"),
    path("status/", programme.status_report, name="status"),
    path("inbox/", inbox.inbox, name="inbox"),
    path("automations/new/", programme.new_automation, name="automation-new"),
    path("automations/<int:pk>/", automation.summary, name="automation"),
    path("automations/<int:pk>/steps/", automation.steps, name="automation-steps"),
    path("automations/<int:pk>/versions/", automation.versions, name="automation-versions"),
    path("automations/<int:pk>/owner/", automation.owner, name="automation-owner"),
    path("intakes/<int:pk>/", intake.intake_detail, name="intake"),
    path("workflows/<int:pk>/steps/", credit.credit, name="step-credit"),
    path("workflows/versions/<int:pk>/", versions.version, name="version"),
    path("rewrites/", versions.rewrites, name="rewrites"),
    path("audit/", audit.audit_list, name="audit"),
]
api_patterns = [
    path("workflows/<int:pk>/steps/", api.WorkflowSteps.as_view(), name="workflow-steps"),
    path("audit/", audit_api.AuditEntries.as_view()),
    path("audit/<int:pk>/", audit_api.OneAuditEntry.as_view()),
]
