"""Judges readiness."""

import time
from dataclasses import asdict, replace

from pilot.core.actor import SYSTEM
from pilot.core.facts import CheckState, Facts
from pilot.core.phrases import counted
from pilot.core.readiness import assess
from pilot.core.readiness.forecast import ready_at_ns
from pilot.core.readiness.questions import question_of
from pilot.core.revisions import Shown, revision_of
from pilot.core.times import from_ns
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
from pilot.sources.following.selectors import sources_behind


def readiness_of(automation: Automation) -> Readiness:
    """Judged now. `LastReadiness` holds recent answers for many automations at once."""
    return readiness_from(read_evidence(automation.pk, time.time_ns()))


def readiness_from(evidence: RunEvidence) -> Readiness:
    automation = evidence.automation
    facts = replace(evidence.facts, sources_behind=sources_behind(automation))
    start_ns, cause = evidence.window.shown_start
    assessment = assess(facts, automation.settings.policy)
    first = assessment.next_check
    ready_ns = ready_at_ns(facts, automation.settings.policy, assessment.checks, assessment.clean_runs_needed)
    readiness = Readiness(
        id=automation.pk,
        project_id=automation.project.ref,
        automation_id=automation.ref,
        stage=automation.stage,
        verdict=assessment.verdict,
        summary=assessment.summary,
        as_of=facts.now_ns,
        evidence_start=EvidenceStart(
            at=start_ns,
            cause=cause,
            workflow_version=facts.label if cause == "version" else None,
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
        checks=[
            ReadinessCheck(**asdict(check), question=question_of(check.name, is_cut_over=facts.is_cut_over))
            for check in assessment.checks
        ],
        next_step=first.advice if first else "Nothing needs doing." if facts.is_cut_over else "Decide the cutover.",
        next_check=first.name if first else None,
        workflow_version=facts.label,
        ready_on=from_ns(ready_ns).date() if ready_ns else None,
        reruns=facts.reruns,
        refused=facts.refused,
        undated=facts.undated,
        waived=facts.waived,
        shadow_failed=facts.shadow_failed,
    )
    return readiness.model_copy(update={"revision": revision_of(shown_of_readiness(readiness))})


def shown_of_readiness(readiness: Readiness) -> list[Shown]:
    """All but what further clean runs change."""
    label, start = readiness.workflow_version, readiness.evidence_start
    return [
        Shown(f"the stage is {readiness.stage.replace('_', ' ')}"),
        Shown("the evidence is of " + (f"version {label}" if label else "no one version"), (label,)),
        Shown("the evidence has been started anew", start.cause in ("restart", "rollback") and start.at),
        Shown(f"the evidence has {counted(readiness.mismatches, 'mismatch', 'mismatches')}"),
        Shown(f"the evidence has {counted(readiness.reruns, 'rerun')}"),
        # A rule may excuse runs faster than anyone can read a page. The first counts, and then each doubling.
        Shown(
            f"the evidence has {counted(readiness.excused, 'excused run')}", ("excused", readiness.excused.bit_length())
        ),
        *(
            Shown(
                f"the {check.name.replace('_', ' ')} check is “{check.state}”. {check.detail}",
                (check.name.value, check.state.value),
            )
            for check in readiness.checks
        ),
    ]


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


def periods_of(evidence: RunEvidence) -> list[EvidencePeriod]:
    return [EvidencePeriod(start=start, verdicts=dict(counts)) for start, counts in timeline(evidence)]
