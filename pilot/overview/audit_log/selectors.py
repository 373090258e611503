from django.db.models import Q

from pilot.audit.models import AuditEntry
from pilot.audit.selectors import visible_entries
from pilot.core.actor import Actor
from pilot.overview.audit_log.schemas import AuditQuery
from pilot.runs.automations.selectors import visible_automations
from pilot.storage.keyset import Listing
from pilot.web.list_filters import time_bounds


def filter_entries(actor: Actor, query: AuditQuery) -> Listing[AuditEntry]:
    found = query.narrow(visible_entries(actor), actor="actor", subject="subject", project_id="project_ref")
    if query.automation_id:
        projects = visible_automations(actor).filter(ref=query.automation_id).values("project__ref")
        found = found.filter(Q(automation_ref=query.automation_id) | Q(automation_ref="", project_ref__in=projects))
    if query.action:
        found = found.filter(Q(action=query.action) | Q(action__startswith=f"{query.action}."))
    return Listing([found.filter(**{f"time_ns__{how}": ns for how, ns in time_bounds(query.since, query.until)})])
