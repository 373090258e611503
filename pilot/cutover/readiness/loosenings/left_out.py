"""What has kept runs out of the evidence since the last cutover: a rollback, restarts, versions, imports, sources."""

from collections.abc import Iterator

from pilot.audit.models import AuditEntry
from pilot.audit.selectors import visible_entries
from pilot.core.actor import SYSTEM
from pilot.core.phrases import counted
from pilot.cutover.readiness.documents import Loosening, Readiness
from pilot.cutover.readiness.loosenings.settings import reviewed_entries
from pilot.runs.evidence.rates import rate_of_other_versions
from pilot.runs.evidence.selectors import RunEvidence
from pilot.runs.imports.selectors import imports_that_removed_faults
from pilot.runs.models import Automation
from pilot.sources.following.selectors import sources_of

RESTART = "automation.restart_evidence"
ROLL_BACK = "decision.roll_back"


def left_out(automation: Automation, readiness: Readiness) -> Iterator[Loosening]:
    entries = visible_entries(SYSTEM).filter(project_ref=automation.project.ref, id__gt=reviewed_entries(automation))
    for entry in entries.filter(automation_ref=automation.ref, action__in=(RESTART, ROLL_BACK)):
        yield _restart(entry) if entry.action == RESTART else _rollback(entry)
    retired = [f"source:{source.pk}" for source in sources_of(automation) if source.retired_ns]
    for entry in entries.filter(action="source.retire", subject__in=retired):
        if entry.details["was_behind"]:
            yield _retirement(entry)
    yield from _imports(automation)
    start = readiness.evidence_start
    if start.mismatches_left_out and start.cause not in ("restart", "rollback"):  # those have an entry of their own
        version = f"version {label}" if (label := readiness.workflow_version) else "runs with no version label"
        mismatches = counted(start.mismatches_left_out, "mismatch", "mismatches")
        text = f"The shadow now reports {version}, which leaves out {mismatches} from before."
        yield Loosening(kind="version", text=text, at=start.at if start.cause == "version" else None)


def earlier_rates(evidence: RunEvidence) -> Iterator[Loosening]:
    """A new label starts the rates anew. Tried often enough, one would pass by luck."""
    if evidence.facts.settings.comparison == "rates":
        earlier = rate_of_other_versions(evidence.automation, evidence.window)
        if earlier.only_shadow > earlier.only_current:
            text = (
                f"The rates leave out {counted(earlier.pairs, 'pair')} of earlier versions, where the shadow failed in"
                f" {earlier.shadow_failed:,} and the current side in {earlier.current_failed:,}."
            )
            yield Loosening(kind="version", text=text)


def _rollback(entry: AuditEntry) -> Loosening:
    text = f"The last cutover was rolled back, and the evidence started anew. Reason: {entry.details['reason']}"
    return Loosening(kind="rollback", text=text, by=entry.actor, at=entry.time_ns)


def _retirement(entry: AuditEntry) -> Loosening:
    text = (
        f"The source {entry.details['name']} was retired while it was behind, so some runs may never have been read."
        f" Reason: {entry.details['reason']}"
    )
    return Loosening(kind="source", text=text, by=entry.actor, at=entry.time_ns)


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
