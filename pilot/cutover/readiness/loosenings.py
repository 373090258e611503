"""What made an automation's readiness easier to reach since it was last cut over, read from the audit log."""

from collections.abc import Iterator
from typing import Any, Literal

from django.db.models import Max, Q

from pilot.audit.models import AuditEntry
from pilot.audit.selectors import visible_entries
from pilot.core.actor import SYSTEM
from pilot.core.phrases import counted
from pilot.core.readiness.loosening import loosens, shown
from pilot.core.settings import AutomationSettings, flattened
from pilot.cutover.models import Decision
from pilot.cutover.readiness.documents import Loosening, Readiness
from pilot.runs.imports.selectors import imports_that_removed_faults
from pilot.runs.models import Automation

RESTART = "automation.restart_evidence"

_DEFAULTS = flattened(AutomationSettings())


def loosenings_of(automation: Automation, readiness: Readiness) -> list[Loosening]:
    """Oldest first, after those that simply stand. An undone change is left out."""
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
        Loosening(kind=_kind_of(name), text=_against_default(name, value))
        for name, value in in_force.items()
        if name.startswith(("policy.", "evidence_versions"))
        and name not in explained
        and loosens(name, _DEFAULTS[name], value)
    ]
    found += _imports(automation)
    start = readiness.evidence_start
    if start.mismatches_left_out and start.cause not in ("restart", "rollback"):  # those have an entry of their own
        version = f"version {label}" if (label := readiness.workflow_version) else "runs with no version label"
        left_out = counted(start.mismatches_left_out, "mismatch", "mismatches")
        text = f"The shadow now reports {version}, which leaves out {left_out} from before."
        found.append(Loosening(kind="version", text=text, at=start.at if start.cause == "version" else None))
    if readiness.excused * 2 > readiness.compared:
        text = f"Most compared runs are excused, not matched: {readiness.excused:,} of {readiness.compared:,}."
        standing.insert(0, Loosening(kind="excused", text=text))
    return standing + sorted(found, key=lambda loosening: loosening.at or 0)


def _imports(automation: Automation) -> Iterator[Loosening]:
    reviewed_ns = automation.cutover_periods[-1][0] if automation.cutover_periods else 0
    for part in imports_that_removed_faults(automation):
        source = part.source
        if source.withdrawn_ns is None and source.created_ns > reviewed_ns:
            removed = counted(part.mismatches_corrected, "mismatch", "mismatches")
            text = f"Import {source.pk} corrected earlier results, which removed {removed}."
            yield Loosening(kind="import", text=text, by=source.author, at=source.created_ns)
        elif (source.withdrawn_ns or 0) > reviewed_ns:
            removed = counted(part.mismatches_withdrawn, "mismatch", "mismatches")
            text = f"Import {source.pk} was withdrawn, which removed {removed}"
            text += f", and {counted(part.missing_withdrawn, 'run')} with a side missing" * bool(part.missing_withdrawn)
            text += f". Reason: {source.reason}"
            yield Loosening(kind="import", text=text, by=source.withdrawn_by, at=source.withdrawn_ns)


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
        yield name, Loosening(kind=_kind_of(name), text=text, by=entry.actor, at=entry.time_ns)


def _kind_of(name: str) -> Literal["policy", "setting"]:
    return "policy" if name.startswith("policy.") else "setting"


def _against_default(name: str, value: Any) -> str:
    return f"{name.removeprefix('policy.')} is {shown(name, value)}; the default is {shown(name, _DEFAULTS[name])}."


def _restart(entry: AuditEntry) -> Loosening:
    details = entry.details
    text = (
        f"The evidence was restarted, which left out {counted(details['mismatches'], 'mismatch', 'mismatches')}"
        f" in {counted(details['compared'], 'compared run')}"
        + (f", and {counted(details['missing'], 'run')} with a side missing" if details["missing"] else "")
        + (f", and {counted(details['reruns'], 'rerun')}" if details.get("reruns") else "")
        + f". Reason: {details['reason']}"
    )
    return Loosening(kind="restart", text=text, by=entry.actor, at=entry.time_ns)
