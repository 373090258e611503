"""Renames that an approver declares, or withdraws, after their version took effect."""

import time

from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, RefusedError
from pilot.core.roles import Capability
from pilot.core.stepids.definitions import Rename, quoted
from pilot.core.stepids.renames import resolve_renames
from pilot.core.stepids.stability import diff_step_ids
from pilot.storage.transactions import write_transaction
from pilot.versions.models import TOOK_EFFECT, Version
from pilot.versions.schemas import RenameRequest
from pilot.versions.services import announce, lock_workflow


def declare_rename(actor: Actor, version: Version, request: RenameRequest) -> None:
    with write_transaction():
        parent = _open(actor, version)
        if version.renamed.get(request.old) == request.new:
            return
        renames = tuple(Rename.of(*pair) for pair in (*version.renamed.items(), (request.old, request.new)))
        resolved = resolve_renames(
            parent.definition.model_copy(update={"renames": ()}),
            version.definition.model_copy(update={"renames": renames}),
        )
        if request.old not in parent.step_ids:
            raise RefusedError("unknown_rename", f"is not a step of version {parent.label}", "from")
        if request.new not in version.step_ids:
            raise RefusedError("unknown_rename", f"is not a step of version {version.label}", "to")
        if resolved.errors:
            raise RefusedError(resolved.errors[-1].rule, resolved.errors[-1].message)
        record = {"from": request.old, "to": request.new, "reason": request.reason}
        version.late_renames.append(record | {"declared_by": actor.name, "declared_ns": time.time_ns()})
        _save(version, parent, version.renamed | {request.old: request.new})
        announce(actor, "version.rename", version, [], **record)


def withdraw_rename(actor: Actor, version: Version, request: RenameRequest) -> None:
    with write_transaction():
        parent = _open(actor, version)
        kept = [late for late in version.late_renames if (late["from"], late["to"]) != (request.old, request.new)]
        if kept == version.late_renames:
            message = f"no approver's rename of {quoted(request.old)} to {quoted(request.new)} is in force here"
            raise ConflictError("not_declared", message)
        version.late_renames = kept
        _save(version, parent, {old: new for old, new in version.renamed.items() if old != request.old})
        announce(actor, "version.withdraw_rename", version, [], **request.model_dump())


def _open(actor: Actor, version: Version) -> Version:
    actor.require(Capability.APPROVE, version.workflow.project.ref)
    lock_workflow(version.workflow)
    version.refresh_from_db(fields=["state", "renamed", "late_renames", "report"])
    if version.state not in TOOK_EFFECT:
        raise ConflictError("not_in_effect", "this version has not taken effect; declare the rename in its file")
    if version.parent is None:
        raise ConflictError("first_version", "this is the first version, so no step had another id before it")
    return version.parent


def _save(version: Version, parent: Version, renamed: dict[str, str]) -> None:
    outdated = diff_step_ids(parent.definition, version.definition, version.renamed).warnings
    report = diff_step_ids(parent.definition, version.definition, renamed)
    about_the_file = [warning for warning in version.report["warnings"] if warning not in outdated]
    version.report = report.model_dump(mode="json") | {"warnings": [*about_the_file, *report.warnings]}
    version.renamed = renamed
    version.save(update_fields=["report", "renamed", "late_renames"])
