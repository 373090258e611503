"""Records versions, and decides rewrites."""

import time
from typing import Any, NamedTuple

from django.conf import settings

from pilot.access.services.projects import ensure_project
from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, RefusedError
from pilot.core.revisions import require_unchanged
from pilot.core.roles import Capability
from pilot.core.stepids.stability import StepIdCheck
from pilot.jobs.kinds import WORKFLOW_CHANGED, WorkflowChanged
from pilot.jobs.services import enqueue
from pilot.storage.transactions import write_transaction
from pilot.versions.models import Version, VersionState, Workflow
from pilot.versions.schemas import VersionDecision, VersionSubmission
from pilot.versions.submissions import Plan, choose_label, find_same, make_plan, read_submission


class RejectedError(RefusedError):
    """The StepId check turned the definition down."""

    check: StepIdCheck


class Recorded(NamedTuple):
    version: Version
    is_new: bool


def submit_version(actor: Actor, submission: VersionSubmission) -> Recorded:
    submitted = read_submission(actor, submission)
    while True:
        # The check may take seconds, so it runs outside the lock, and again if another version got in first.
        plan = make_plan(submitted)
        if not plan.check.accepted:
            rejection = RejectedError.of(plan.problems)
            rejection.check = plan.check
            raise rejection
        with write_transaction():
            workflow, _ = Workflow.objects.get_or_create(
                project=ensure_project(submitted.project), ref=submitted.workflow
            )
            lock_workflow(workflow)
            active = workflow.versions.filter(state=VersionState.ACTIVE).values_list("pk", flat=True).first()
            if active == (plan.parent.pk if plan.parent else None):
                if (same := find_same(plan)) is None:
                    return Recorded(_record(actor, workflow, plan), True)
                _add_author(actor, same, submitted.author)
                return Recorded(same, False)


def approve_version(actor: Actor, version: Version, decision: VersionDecision) -> None:
    with write_transaction():
        _open_decision(actor, version, decision)
        if version.is_proposed_by(actor.name):
            version.self_approved = actor.require_second_person(actor.name, self_approval=settings.PILOT.self_approval)
        displaced = _make_way(version.workflow, version.pk)
        _close_decision(version, VersionState.ACTIVE)
        details = {"reason": decision.reason, "self_approved": version.self_approved}
        announce(actor, "version.approve", version, displaced, **details)


def decline_version(actor: Actor, version: Version, decision: VersionDecision) -> None:
    with write_transaction():
        _open_decision(actor, version, decision)
        _close_decision(version, VersionState.DECLINED)
        announce(actor, "version.decline", version, [], reason=decision.reason)


def lock_workflow(workflow: Workflow) -> None:
    Workflow.objects.select_for_update(no_key=True).get(pk=workflow.pk)


def _record(actor: Actor, workflow: Workflow, plan: Plan) -> Version:
    label, file, report = choose_label(plan.submitted), plan.submitted.file, plan.check.report
    displaced = _make_way(workflow) if plan.state is VersionState.ACTIVE else []
    version = Version.objects.create(
        workflow=workflow,
        label=label,
        parent=plan.parent,
        state=plan.state,
        rewrite=file.definition.rewrite,
        format=file.definition.format,
        digest=file.digest,
        definition_json=file.definition.model_dump_json(),
        report=report.model_dump(mode="json"),
        step_ids=file.definition.step_ids,
        renamed=plan.renamed,
        submitted_by=actor.name,
        author=plan.submitted.author,
    )
    counts = {"added": len(report.added), "removed": len(report.removed), "retained": len(report.retained)}
    announce(actor, "version.record", version, displaced, author=version.author, digest=version.digest, **counts)
    return version


def _add_author(actor: Actor, version: Version, author: str) -> None:
    """No author is ever replaced, or sending a rewrite again would free the first to approve it."""
    if not version.is_awaiting or not author or author in version.authors:
        return
    version.author, *version.other_authors = [*version.authors, author]
    version.save(update_fields=["author", "other_authors"])
    announce(actor, "version.add_author", version, [], author=author)


def _make_way(workflow: Workflow, successor: int | None = None) -> list[Version]:
    """Supersedes the active version. The rewrites that waited on it were checked against it, and go stale."""
    fates = {VersionState.ACTIVE: VersionState.SUPERSEDED, VersionState.AWAITING_APPROVAL: VersionState.STALE}
    displaced = [
        version for version in workflow.versions.filter(state__in=fates).order_by("pk") if version.pk != successor
    ]
    for version in displaced:
        version.state = fates[VersionState(version.state)]
        version.save(update_fields=["state"])
    return displaced


def _open_decision(actor: Actor, version: Version, decision: VersionDecision) -> None:
    actor.require(Capability.APPROVE, version.workflow.project.ref)
    lock_workflow(version.workflow)
    version.refresh_from_db(fields=["state", "author", "other_authors"])
    require_unchanged(decision.revision, version.shown)
    if not version.is_awaiting:
        raise ConflictError("not_awaiting_approval", f"this version is {version.state}, and waits for no decision")
    version.decided_by, version.decided_ns, version.reason = actor.name, time.time_ns(), decision.reason


def _close_decision(version: Version, state: VersionState) -> None:
    version.state = state
    version.save(update_fields=["state", "decided_by", "decided_ns", "reason", "self_approved"])


def announce(actor: Actor, action: str, version: Version, displaced: list[Version], **details: Any) -> None:
    workflow = version.workflow
    payload = WorkflowChanged(project_id=workflow.project_id, workflow=workflow.ref)
    enqueue(WORKFLOW_CHANGED, payload, key=str(workflow.pk), inline=True)
    entries = [(action, version, details)]
    entries += [
        ("version.expire" if old.state == VersionState.STALE else "version.supersede", old, {}) for old in displaced
    ]
    for name, subject, more in entries:
        facts = {"workflow": workflow.ref, "workflow_version": subject.label, "state": subject.state, **more}
        audit.record(actor, name, f"version:{subject.pk}", project=workflow.project.ref, **facts)
