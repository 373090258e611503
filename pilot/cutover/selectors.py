"""Reads readiness and decisions."""

import time
from dataclasses import asdict

from django.db.models import QuerySet

from pilot.access.actor import Actor
from pilot.core.errors import RefusedError
from pilot.core.facts import CheckState, Facts
from pilot.core.readiness import assess
from pilot.cutover.documents import ComparedDurations, EvidenceStart, Readiness, ReadinessCheck, SideDurations
from pilot.cutover.gathering import Gathered, gather
from pilot.cutover.models import Decision
from pilot.cutover.window import cutover_ns, window_of
from pilot.runs.models import Automation
from pilot.runs.selectors import automations

__all__ = [
    "cutover_ns",
    "decisions",
    "evidence_start_ns",
    "named_automation",
    "proposed_decisions",
    "readiness_from",
    "readiness_of",
]


def readiness_of(automation: Automation) -> Readiness:
    """Judged now. `LastReadiness` holds recent answers for many automations at once."""
    return readiness_from(automation, gather(automation, time.time_ns()))


def readiness_from(automation: Automation, gathered: Gathered) -> Readiness:
    facts, window = gathered.facts, gathered.window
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
            mismatches_left_out=gathered.left_out_mismatches,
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


def evidence_start_ns(automation: Automation) -> int:
    """For retention. It is never before the window's own start, or an old cutover would keep every later run."""
    window = window_of(automation, time.time_ns())
    return max(window.start_ns, window.earliest_ns)


def named_automation(actor: Actor, project_ref: str, automation_ref: str) -> Automation:
    found = automations(actor).filter(project__ref=project_ref, ref=automation_ref).first()
    if found is None:
        raise RefusedError("unknown_automation", "names no automation that this project has reported", "automation_id")
    return found


def decisions(actor: Actor) -> QuerySet[Decision]:
    """With their automation and project. The evidence is loaded on first use."""
    found = Decision.objects.select_related("automation__project").defer("evidence_json")
    return actor.scope(found, "automation__project__ref")


def proposed_decisions(actor: Actor) -> QuerySet[Decision]:
    """Oldest first."""
    return decisions(actor).filter(state=Decision.State.PROPOSED).order_by("pk")
