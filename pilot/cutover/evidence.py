"""Assembles what a decision rests on, and freezes it."""

import hashlib
import json
import time
from collections import Counter, defaultdict

from django.db.models import Q

from pilot import __version__
from pilot.access import audit
from pilot.access.actor import SYSTEM
from pilot.cutover import documents
from pilot.cutover.gathering import Gathered, gather
from pilot.cutover.loosenings import loosenings_of
from pilot.cutover.models import Decision
from pilot.cutover.selectors import readiness_from
from pilot.cutover.timeline import timeline
from pilot.runs import tallies
from pilot.runs.models import Automation, Kind, Rule
from pilot.runs.selectors import refusals
from pilot.versions.models import Version


def assemble(decision: Decision, automation: Automation) -> documents.Evidence:
    """As things stand. Only under the automation's lock is it sure to be of one moment."""
    gathered = gather(automation, decision.decided_ns or time.time_ns())
    readiness, head = readiness_from(automation, gathered), audit.head()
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
        timeline=timeline(automation.pk, gathered),
        policy=settings.pop("policy"),
        settings=settings,
        rules=_rules(automation),
        divergences=_divergences(automation, gathered),
        versions=_versions(automation, gathered),
        refused_reports=refused_reports(automation, gathered.window.start_ns),
        audit_head=documents.AuditPosition(count=head.count, sha256=head.sha256),
    )


def freeze(decision: Decision, evidence: documents.Evidence) -> None:
    decision.evidence_json = json.dumps(evidence.model_dump(mode="json"), sort_keys=True, separators=(",", ":"))
    decision.evidence_sha256 = hashlib.sha256(decision.evidence_json.encode()).hexdigest()
    decision.audit_count = evidence.audit_head.count


def refused_reports(automation: Automation, since_ns: int) -> list[documents.EvidenceRefusal]:
    """The whole project's, by whole days: a refused record is never kept, so its automation is not known."""
    return [
        documents.EvidenceRefusal(sender=row["sender"], kind=row["kind"], rule=row["outcome"], count=row["count"])
        for row in refusals(SYSTEM, since_ns, automation.project.ref)
    ]


def _rules(automation: Automation) -> list[documents.EvidenceRule]:
    touched: Counter[int] = Counter()
    for (rule_id, _), n in tallies.all_time([automation.pk], Kind.RULE)[automation.pk].items():
        touched[rule_id] += n
    rules = Rule.objects.filter(Q(automation=automation) | Q(automation=None), project_id=automation.project_id)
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
        for rule in rules.order_by("pk")
    ]


def _divergences(automation: Automation, gathered: Gathered) -> list[documents.EvidenceDivergence]:
    found = [
        documents.EvidenceDivergence(
            id=divergence.pk,
            cause=divergence.cause,
            state=divergence.state,
            count=divergence.count,
            runs_in_evidence=gathered.divergence_runs[divergence.pk],
            recurrences=divergence.recurrences,
            reason=divergence.reason,
            decided_by=divergence.decided_by,
            decided_at=divergence.decided_ns,
        )
        for divergence in automation.divergences.filter(count__gt=0)
    ]
    return sorted(found, key=lambda row: (-row.runs_in_evidence, -row.count, row.id))


def _versions(automation: Automation, gathered: Gathered) -> list[documents.EvidenceVersion]:
    """The active and waiting ones, and those that a side ran in the evidence."""
    sides = defaultdict(list, {(version.workflow.ref, version.label): list[str]() for version in gathered.versions})
    for reported in gathered.window.reported:
        if reported.label and (reported.last_ns or 0) >= gathered.window.start_ns:
            sides[reported.workflow, reported.label].append(reported.side)
    candidates = Version.objects.filter(
        workflow__project_id=automation.project_id, label__in={label for _, label in sides}
    ).values_list("workflow__ref", "label", "state", "digest")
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
