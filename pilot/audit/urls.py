from django.urls import path

from pilot.audit import api, pages

urlpatterns = [path("audit/", pages.audit_list, name="audit")]
api_patterns = [
    path("audit/", api.AuditEntries.as_view()),
    path("audit/<int:pk>/", api.OneAuditEntry.as_view()),
]
