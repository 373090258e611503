"""Works out what a submitted definition would become. It writes nothing, so it also serves the preview."""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import PureWindowsPath
from typing import Any

from django.db.models import QuerySet

from pilot.access.selectors import user_named
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, Problem, RefusedError
from pilot.core.roles import Capability
from pilot.core.stepids.definitions import DefinitionFormat, Rename
from pilot.core.stepids.hashes import keyed
from pilot.core.stepids.lineage import VersionSteps, follow_steps
from pilot.core.stepids.stability import StepIdCheck
from pilot.core.validation.values import checked_ref
from pilot.formats.definitions import DefinitionFile, UnreadableError, read_definition
from pilot.versions.keys import hash_key, keyed_digest
from pilot.versions.models import TOOK_EFFECT, Version, VersionState
from pilot.versions.schemas import VersionSubmission
from pilot.versions.selectors import all_versions


@dataclass(frozen=True)
class Submitted:
    project: str
    workflow: str
    label: str  # empty: take the next number
    author: str
    file: DefinitionFile  # its hashes are keyed


@dataclass(frozen=True)
class Plan:
    submitted: Submitted
    parent: Version | None
    check: StepIdCheck

    @property
    def state(self) -> VersionState:
        return VersionState.AWAITING_APPROVAL if self.check.report.retains_nothing else VersionState.ACTIVE

    @property
    def problems(self) -> list[Problem]:
        return [Problem("source", error.rule, str(error)) for error in self.check.errors]

    @property
    def renamed(self) -> dict[str, str]:
        return {rename.old: rename.new for rename in self.check.report.renamed}


def read_submission(actor: Actor, submission: VersionSubmission) -> Submitted:
    actor.require(Capability.REPORT, submission.project_id)
    try:
        file = read_definition(submission.source, submission.format, submission.filename)
    except UnreadableError as refusal:
        raise RefusedError(refusal.rule, refusal.message, "source") from None
    name = file.workflow
    if not name and file.definition.format is not DefinitionFormat.NATIVE:
        stem = PureWindowsPath(submission.filename).stem  # takes either kind of slash
        name = stem.removesuffix(".asl").removesuffix(".bpmn20")
    workflow = submission.workflow or _ref_from_file(name, "workflow")
    if not workflow:
        raise RefusedError("required", "is required, as the file does not name one", "workflow")
    label = submission.workflow_version or _ref_from_file(file.label, "workflow_version")
    key = hash_key()
    digest = keyed_digest(key, file.digest, submission.project_id, workflow)
    file = replace(file, definition=keyed(file.definition, key), digest=digest)
    return Submitted(submission.project_id, workflow, label, _known_author(submission.author), file)


def make_plan(submitted: Submitted) -> Plan:
    parent = siblings(submitted).filter(state=VersionState.ACTIVE).first()
    if parent is None:
        return Plan(submitted, None, submitted.file.check(None))
    definition = submitted.file.definition.model_copy(update={"renames": _renames_given_history(submitted, parent)})
    return Plan(submitted, parent, replace(submitted.file, definition=definition).check(parent.definition))


def _renames_given_history(submitted: Submitted, parent: Version) -> tuple[Rename, ...]:
    """For an old file that is recorded again: less the renames that have done their work, and with those it undoes."""
    definition = submitted.file.definition
    earlier = siblings(submitted).filter(state__in=TOOK_EFFECT, pk__lte=parent.pk).order_by("pk")
    before = set(parent.step_ids)
    if before.issuperset(definition.step_ids) and not definition.renames:
        return ()
    line = [VersionSteps(*row) for row in earlier.values_list("label", "step_ids", "renamed")]
    done = {pair for version in line for pair in version.renamed.items()}
    declared = [each for each in definition.renames if each.old in before or (each.old, each.new) not in done]
    named = {step_id for each in declared for step_id in (each.old, each.new)}
    moves = [
        (history.ids.get(parent.label), history.ids.get(""))
        for history in follow_steps([*line, VersionSteps("", definition.step_ids, {})])
    ]
    undone = [Rename.of(old, new) for old, new in moves if old and new and old != new and not named & {old, new}]
    return (*declared, *undone)


def siblings(submitted: Submitted) -> QuerySet[Version]:
    return all_versions().filter(workflow__project__ref=submitted.project, workflow__ref=submitted.workflow)


def find_same(plan: Plan) -> Version | None:
    """The active or awaiting version that this one repeats. A label of its own makes it another version."""
    candidates = siblings(plan.submitted).filter(digest=plan.submitted.file.digest, state=plan.state)
    if plan.submitted.label:
        candidates = candidates.filter(label=plan.submitted.label)
    elif plan.state is VersionState.ACTIVE and plan.check.report.added:
        return None  # the same file, in which an earlier pilot found fewer steps
    # Most formats declare renames in comments, which the digest leaves out; an approver must see the latest.
    return next((found for found in candidates if not found.is_awaiting or found.renamed == plan.renamed), None)


def choose_label(submitted: Submitted) -> str:
    taken = set(siblings(submitted).values_list("label", flat=True))
    if submitted.label in taken:
        message = "is the label of another version of this workflow; give this one a new label"
        raise ConflictError("label_taken", message, "workflow_version")
    return submitted.label or next(str(number) for number in count(len(taken) + 1) if str(number) not in taken)


def _known_author(typed: str) -> str:
    if not typed:
        return ""
    if (user := user_named(typed)) is None:
        raise RefusedError("unknown_user", "must be the name of a pilot user, or left out", "author")
    return user.username


def _ref_from_file(value: Any, field: str) -> str:
    if value is None or value == "":
        return ""
    try:
        if isinstance(value, str):
            return checked_ref(str(value))
        rule, cause = "not_text", "must be text"
    except RefusedError as refusal:
        rule, cause = refusal.rule, refusal.message
    raise RefusedError(rule, f"as the file gives it, {cause}; change it there, or send one with the file", field)
