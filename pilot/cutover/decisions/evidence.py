"""Assembles what a decision rests on, and freezes it."""

import hashlib
import json
import time
from collections import Counter, defaultdict

from pilot import __version__
from pilot.audit.selectors import audit_head
from pilot.core.records.vocabulary import Side
from pilot.core.revisions import Shown
from pilot.cutover.decisions import documents
from pilot.cutover.models import Decision
from pilot.cutover.rates.selectors import rate_table
from pilot.cutover.readiness.loosenings import loosenings_of
from pilot.cutover.readiness.selectors import periods_of, readiness_from, refusals_in_evidence, shown_of_readiness
from pilot.runs.evidence.labels import reported_since
from pilot.runs.evidence.selectors import RunEvidence, read_evidence
from pilot.runs.models import Automation
from pilot.runs.triage.selectors import divergences_of, rules_of, runs_touched_in
from pilot.storage.transactions import read_snapshot
from pilot.versions.selectors import all_versions

_WITH_COUNTS = ("excused", "rule", "acceptance", "version")  # loosenings whose text moves with the runs
_MOST_LOOSENINGS = 200


def assemble(decision: Decision) -> documents.Evidence:
    """As things stand, all of one moment."""
    with read_snapshot():
        return _assembled(decision, read_evidence(decision.automation_id, decision.decided_ns or time.time_ns()))


def shown_of_decision(evidence: documents.Evidence) -> list[Shown]:
    """What a reviewer relies on, less what further clean runs change."""
    rules = [(rule.id, rule.runs_touched > 0) for rule in evidence.rules]
    divergences = sorted((found.id, found.state, found.decided_at) for found in evidence.divergences)
    states = Counter(found.state for found in evidence.divergences)
    in_order = sorted(evidence.loosenings, key=lambda one: (one.at or 0, one.kind))  # not by their runs, which move
    loosened = [Shown(one.text, (one.kind, one.by, one.at) if one.kind in _WITH_COUNTS else None) for one in in_order]
    return [
        *shown_of_readiness(evidence.readiness),
        Shown(f"the rules have changed, or excuse other runs; there are {len(rules):,}", ("rules", rules)),
        Shown(
            "the divergences are: " + (", ".join(f"{n:,} {state}" for state, n in states.items()) or "none"),
            ("divergences", divergences),
        ),
        *loosened[-_MOST_LOOSENINGS:],
        *(
            [Shown("earlier loosenings have changed", [one.essence or one for one in loosened[:-_MOST_LOOSENINGS]])]
            * (len(loosened) > _MOST_LOOSENINGS)
        ),
    ]


def _assembled(decision: Decision, evidence: RunEvidence) -> documents.Evidence:
    automation, readiness, head = evidence.automation, readiness_from(evidence), audit_head()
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
        loosenings=loosenings_of(evidence, readiness),
        timeline=periods_of(evidence),
        policy=settings.pop("policy"),
        settings=settings,
        rules=_rules(automation),
        divergences=_divergences(automation, evidence),
        versions=_versions(automation, evidence),
        refused_reports=refusals_in_evidence(automation, evidence.window.start_ns),
        audit_head=documents.AuditPosition(count=head.count, sha256=head.sha256),
        rates=rate_table(automation) if automation.settings.comparison == "rates" else None,
    )


def keep(decision: Decision, evidence: documents.Evidence) -> None:
    """The figures at the time. Only those of an approval are also hashed, and given out as evidence."""
    decision.evidence_json = json.dumps(evidence.model_dump(mode="json"), sort_keys=True, separators=(",", ":"))


def freeze(decision: Decision, evidence: documents.Evidence) -> None:
    keep(decision, evidence)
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
    in_evidence = evidence.window.compared.runs_by_divergence()
    found = [
        documents.EvidenceDivergence(
            id=divergence.pk,
            cause=divergence.cause,
            state=divergence.state,
            count=divergence.count,
            runs_in_evidence=in_evidence[divergence.pk],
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
    for reported in reported_since(automation, evidence.window.shown_start[0]):
        if reported.label and (reported.side == Side.CURRENT or evidence.window.label in (None, reported.label)):
            sides[reported.workflow, reported.label].append(reported.side)
    candidates = (
        all_versions()
        .filter(workflow__project_id=automation.project_id, workflow__ref__in={workflow for workflow, _ in sides})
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
