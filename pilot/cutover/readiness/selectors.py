"""Judges readiness, and reads the last one known."""

import time
from collections.abc import Collection
from dataclasses import asdict

from pilot.core.actor import SYSTEM
from pilot.core.facts import CheckState, Facts
from pilot.core.readiness import assess
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness.documents import (
    ComparedDurations,
    EvidencePeriod,
    EvidenceRefusal,
    EvidenceStart,
    Readiness,
    ReadinessCheck,
    SideDurations,
)
from pilot.runs.evidence.selectors import RunEvidence, read_evidence
from pilot.runs.evidence.timeline import timeline
from pilot.runs.ingest.selectors import refused_reports
from pilot.runs.models import Automation


def readiness_of(automation: Automation) -> Readiness:
    """Judged now. `LastReadiness` holds recent answers for many automations at once."""
    return readiness_from(automation, read_evidence(automation, time.time_ns()))


def readiness_from(automation: Automation, evidence: RunEvidence) -> Readiness:
    facts, window = evidence.facts, evidence.window
    assessment = assess(facts, automation.settings.policy)
    return Readiness(
        id=automation.pk,
        project_id=automation.project.ref,
        automation_id=automation.ref,
        stage=automation.stage,
        verdict=assessment.verdict,
        summary=assessment.summary,
        as_of=facts.now_ns,
        evidence_start=EvidenceStart(
            at=window.start_ns,
            cause=window.cause,
            workflow_version=window.label,
            mismatches_left_out=evidence.left_out_mismatches,
        ),
        compared=facts.compared,
        matches=facts.matches,
        excused=facts.excused,
        mismatches=facts.mismatches,
        status_only=facts.status_only,
        missing_shadow=facts.missing_shadow,
        missing_current=facts.missing_current,
        pending=facts.pending,
        coverage=facts.coverage,
        upper_bound=assessment.upper_bound,
        lower_bound=assessment.lower_bound,
        clean_runs_needed=assessment.clean_runs_needed,
        unproven_steps=[] if facts.is_cut_over else list(facts.unproven_steps),
        durations=_durations(facts),
        unmet=[check.name for check in assessment.checks if check.state is not CheckState.PASS],
        checks=[ReadinessCheck(**asdict(check)) for check in assessment.checks],
    )


def _durations(facts: Facts) -> ComparedDurations | None:
    if facts.current_durations is None or facts.shadow_durations is None:
        return None
    current, shadow = (SideDurations(**side._asdict()) for side in (facts.current_durations, facts.shadow_durations))
    return ComparedDurations(runs=facts.timed, current=current, shadow=shadow)


def refusals_in_evidence(automation: Automation, since_ns: int) -> list[EvidenceRefusal]:
    """The whole project's, by whole days: a refused record is never kept, so its automation is not known."""
    return [
        EvidenceRefusal(sender=row["sender"], kind=row["kind"], rule=row["outcome"], count=row["count"])
        for row in refused_reports(SYSTEM, since_ns, automation.project.ref)
    ]


def periods_of(automation: Automation, evidence: RunEvidence) -> list[EvidencePeriod]:
    return [EvidencePeriod(start=start, verdicts=dict(counts)) for start, counts in timeline(automation.pk, evidence)]


def last_known_readiness(automation_ids: Collection[int] | None = None) -> dict[int, LastReadiness]:
    """What the worker last found. A stale one is left out: it must not read as ready."""
    known = LastReadiness.objects.in_bulk(None if automation_ids is None else list(automation_ids))
    return {pk: last for pk, last in known.items() if not last.is_stale}
