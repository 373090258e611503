"""What made an automation's readiness easier to reach since it was last cut over, read from the audit log."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Max, Q

from pilot.audit.models import AuditEntry
from pilot.audit.selectors import visible_entries
from pilot.core.actor import SYSTEM
from pilot.core.facts import COUNTED_UP_TO
from pilot.core.phrases import counted
from pilot.core.readiness.loosening import loosens, shown
from pilot.core.settings import AutomationSettings, flattened
from pilot.cutover.models import Decision
from pilot.cutover.readiness.documents import EvidenceStart, Loosening
from pilot.runs.models import Automation

RESTART = "automation.restart_evidence"

_DEFAULTS = flattened(AutomationSettings())


def loosenings_of(automation: Automation, start: EvidenceStart) -> list[Loosening]:
    """Oldest first, after the thresholds that are simply looser than the default. An undone change is left out."""
    in_force = flattened(automation.settings)
    found, explained = [], set()
    for entry in _entries(automation):
        if entry.action == RESTART:
            found.append(_restart(entry))
            continue
        for name, loosening in _changes(entry, in_force):
            found.append(loosening)
            explained.add(name)
    standing = [
        Loosening(kind="policy", text=_against_default(name, value))
        for name, value in in_force.items()
        if name.startswith("policy.") and name not in explained and loosens(name, _DEFAULTS[name], value)
    ]
    if start.cause == "version" and (count := start.mismatches_left_out):
        left_out = counted(count, "mismatch", "mismatches") + (" or more" if count >= COUNTED_UP_TO else "")
        text = f"The shadow began to report version {start.workflow_version}, which left out {left_out} before it."
        found.append(Loosening(kind="version", text=text, at=start.at))
    return standing + found


def _entries(automation: Automation) -> list[AuditEntry]:
    cutovers = automation.decisions.filter(action=Decision.Action.CUT_OVER, state=Decision.State.APPROVED)
    reviewed = cutovers.aggregate(count=Max("audit_count"))["count"] or 0
    own = Q(action__in=("automation.configure", RESTART), automation_ref=automation.ref)
    entries = visible_entries(SYSTEM).filter(own | Q(action="project.configure"), project_ref=automation.project.ref)
    return list(entries.filter(id__gt=reviewed).order_by("id"))


def _changes(entry: AuditEntry, in_force: dict[str, Any]) -> Iterator[tuple[str, Loosening]]:
    details = entry.details
    for name, before in details["before"].items():
        after = details["after"][name]
        if name not in in_force or not (loosens(name, before, after) and loosens(name, before, in_force[name])):
            continue
        text = f"{name.removeprefix('policy.')} went from {shown(name, before)} to {shown(name, after)}"
        text += "" if entry.automation_ref else " for the whole project"
        text += "." if after == in_force[name] else f", and is now {shown(name, in_force[name])}."
        is_policy = name.startswith("policy.")
        yield name, Loosening(kind="policy" if is_policy else "setting", text=text, by=entry.actor, at=entry.time_ns)


def _against_default(name: str, value: Any) -> str:
    return f"{name.removeprefix('policy.')} is {shown(name, value)}; the default is {shown(name, _DEFAULTS[name])}."


def _restart(entry: AuditEntry) -> Loosening:
    details = entry.details
    text = (
        f"The evidence was restarted, which left out {counted(details['mismatches'], 'mismatch', 'mismatches')}"
        f" in {counted(details['compared'], 'compared run')}"
        + (f", and {counted(details['missing'], 'run')} with a side missing" if details["missing"] else "")
        + f". Reason: {details['reason']}"
    )
    return Loosening(kind="restart", text=text, by=entry.actor, at=entry.time_ns)
