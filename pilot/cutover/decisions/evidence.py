"""Assembles what a decision rests on, and freezes it."""

import hashlib
import json
import time
from collections import defaultdict

from pilot import __version__
from pilot.audit.selectors import audit_head
from pilot.cutover.decisions import documents
from pilot.cutover.models import Decision
from pilot.cutover.readiness.loosenings import loosenings_of
from pilot.cutover.readiness.selectors import periods_of, readiness_from, refusals_in_evidence
from pilot.runs.evidence.selectors import RunEvidence, read_evidence
from pilot.runs.models import Automation
from pilot.runs.triage.selectors import divergences_of, rules_of, runs_touched_in
from pilot.versions.selectors import all_versions


def assemble(decision: Decision, automation: Automation) -> documents.Evidence:
    """As things stand. Only under the automation's lock is it sure to be of one moment."""
    evidence = read_evidence(automation, decision.decided_ns or time.time_ns())
    readiness, head = readiness_from(automation, evidence), audit_head()
    settings = automation.settings.model_dump(mode="json")
    return documents.Evidence(
        pilot_version=__version__,
        decision=documents.EvidenceDecision(
            id=decision.pk,
            action=decision.action,
            project_id=automation.project.ref,
            automation_id=automation.ref,
            reason=decision.reason,
            proposed_by=decision.proposed_by,
            proposed_at=decision.proposed_ns,
            decided_by=decision.decided_by,
            decided_at=decision.decided_ns,
            decision_reason=decision.decision_reason,
            self_approved=decision.self_approved,
            override=decision.override,
            overridden=[name for name in readiness.unmet if name in decision.override],
        ),
        readiness=readiness,
        loosenings=loosenings_of(automation, readiness.evidence_start),
        timeline=periods_of(automation, evidence),
        policy=settings.pop("policy"),
        settings=settings,
        rules=_rules(automation),
        divergences=_divergences(automation, evidence),
        versions=_versions(automation, evidence),
        refused_reports=refusals_in_evidence(automation, evidence.window.start_ns),
        audit_head=documents.AuditPosition(count=head.count, sha256=head.sha256),
    )


def freeze(decision: Decision, evidence: documents.Evidence) -> None:
    decision.evidence_json = json.dumps(evidence.model_dump(mode="json"), sort_keys=True, separators=(",", ":"))
    decision.evidence_sha256 = hashlib.sha256(decision.evidence_json.encode()).hexdigest()
    decision.audit_count = evidence.audit_head.count


def _rules(automation: Automation) -> list[documents.EvidenceRule]:
    touched = runs_touched_in(automation)
    return [
        documents.EvidenceRule(
            id=rule.pk,
            scope="automation" if rule.automation_id else "project",
            definition=rule.definition,
            reason=rule.reason,
            author=rule.author,
            created_at=rule.created_ns,
            runs_touched=touched[rule.pk],
        )
        for rule in rules_of(automation)
    ]


def _divergences(automation: Automation, evidence: RunEvidence) -> list[documents.EvidenceDivergence]:
    found = [
        documents.EvidenceDivergence(
            id=divergence.pk,
            cause=divergence.cause,
            state=divergence.state,
            count=divergence.count,
            runs_in_evidence=evidence.divergence_runs[divergence.pk],
            recurrences=divergence.recurrences,
            reason=divergence.reason,
            decided_by=divergence.decided_by,
            decided_at=divergence.decided_ns,
        )
        for divergence in divergences_of(automation)
    ]
    return sorted(found, key=lambda row: (-row.runs_in_evidence, -row.count, row.id))


def _versions(automation: Automation, evidence: RunEvidence) -> list[documents.EvidenceVersion]:
    """The active and waiting ones, and those that a side ran in the evidence."""
    sides = defaultdict(list, {(version.workflow.ref, version.label): list[str]() for version in evidence.versions})
    for reported in evidence.window.reported:
        if reported.label and (reported.last_ns or 0) >= evidence.window.start_ns:
            sides[reported.workflow, reported.label].append(reported.side)
    candidates = (
        all_versions()
        .filter(workflow__project_id=automation.project_id, label__in={label for _, label in sides})
        .values_list("workflow__ref", "label", "state", "digest")
    )
    recorded = {(workflow, label): (state, digest) for workflow, label, state, digest in candidates}
    rows = []
    for (workflow, label), reported_by in sides.items():
        state, digest = recorded.get((workflow, label), (None, None))
        rows.append(
            documents.EvidenceVersion(
                workflow=workflow, workflow_version=label, state=state, digest=digest, reported_by=sorted(reported_by)
            )
        )
    return rows
