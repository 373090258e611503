from django.urls import path

from pilot.overview import api
from pilot.overview.audit_log import api as audit_api
from pilot.overview.audit_log import pages as audit
from pilot.overview.pages import credit, home, intake, versions

urlpatterns = [
    path("", home.overview, name="overview"),
    path("automations/<int:pk>/", home.automation_detail, name="automation"),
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
