"""Reads workflows and versions."""

from collections.abc import Collection

from django.db.models import Prefetch, QuerySet

from pilot.core.actor import Actor
from pilot.core.comparison.differences import VersionBridge
from pilot.core.stepids.definitions import WorkflowDef
from pilot.core.stepids.lineage import StepHistory, VersionSteps, compose_renames, follow_steps
from pilot.core.stepids.stability import StepIdReport, diff_step_ids
from pilot.storage.keyset import Listing
from pilot.versions.models import TOOK_EFFECT, Version, VersionState, Workflow
from pilot.versions.schemas import VersionQuery, WorkflowQuery


def all_versions() -> QuerySet[Version]:
    """With their workflow and project. A definition can be large, so it is loaded on first use."""
    return Version.objects.select_related("workflow__project").defer("definition_json")


def visible_workflows(actor: Actor) -> QuerySet[Workflow]:
    active = Version.objects.filter(state=VersionState.ACTIVE).defer("definition_json", "report")
    found = Workflow.objects.select_related("project").prefetch_related(Prefetch("versions", active, "active"))
    return actor.scope(found)


def active_of(workflow: Workflow) -> Version:
    """For a row of `visible_workflows`. Every workflow has exactly one."""
    version: Version = vars(workflow)["active"][0]
    return version


def visible_versions(actor: Actor) -> QuerySet[Version]:
    return actor.scope(all_versions(), "workflow__project__ref")


def versions_of(project_pk: int, workflow: str) -> QuerySet[Version]:
    return all_versions().filter(workflow__project_id=project_pk, workflow__ref=workflow)


def active_version(project_pk: int, workflow: str) -> Version | None:
    """Its `step_ids` are in transition order."""
    return versions_of(project_pk, workflow).filter(state=VersionState.ACTIVE).first()


def awaiting_versions(project_pk: int | None = None, workflows: Collection[str] | None = None) -> QuerySet[Version]:
    """Oldest first. For one actor's, use `actor.scope(awaiting_versions(), "workflow__project__ref")`."""
    found = all_versions().filter(state=VersionState.AWAITING_APPROVAL).order_by("pk")
    if project_pk is not None:
        found = found.filter(workflow__project_id=project_pk)
    return found if workflows is None else found.filter(workflow__ref__in=workflows)


def bridge_between(project_pk: int, workflow: str, current_label: str, shadow_label: str) -> VersionBridge | None:
    """None unless these are two versions that took effect: a rewrite that nobody approved excuses nothing."""
    if not current_label or not shadow_label or current_label == shadow_label:
        return None
    found = versions_of(project_pk, workflow).filter(label__in=(current_label, shadow_label), state__in=TOOK_EFFECT)
    by_label = {version.label: version for version in found.defer("report")}
    if len(by_label) < 2:
        return None
    current, shadow = by_label[current_label], by_label[shadow_label]
    renamed = renames_between(current, shadow)
    carried = {renamed.get(step_id, step_id) for step_id in current.step_ids}
    return VersionBridge(added=frozenset(shadow.step_ids) - carried, renamed=renamed)


def renames_between(start: Version, end: Version) -> dict[str, str]:
    """An id in `start`: the id that step has in `end`. Either may be the newer, with any versions in between."""
    if start.workflow_id != end.workflow_id:
        return {}
    rows = Version.objects.filter(workflow_id=start.workflow_id, pk__lte=max(start.pk, end.pk))
    links = {pk: (parent, renamed) for pk, parent, renamed in rows.values_list("pk", "parent_id", "renamed")}
    back, forth = [], []
    here, there = start.pk, end.pk
    while here != there:  # a parent is older than its child, so the two meet at their common ancestor
        if here > there:
            here, renamed = links[here]
            back.append({new: old for old, new in renamed.items()})
        else:
            there, renamed = links[there]
            forth.append(renamed)
    present = set(end.step_ids)
    composed = compose_renames(start.step_ids, [*back, *reversed(forth)])
    return {old: new for old, new in composed.items() if new in present}


def report_between(start: Version | None, end: Version) -> StepIdReport:
    if end.parent_id == (start.pk if start else None):
        return StepIdReport.from_stored(end.report)
    if start is None:
        return diff_step_ids(WorkflowDef(), end.definition, {})
    return diff_step_ids(start.definition, end.definition, renames_between(start, end))


def history(workflow: Workflow) -> list[Version]:
    """Oldest first."""
    return list(all_versions().filter(workflow=workflow).defer("report").order_by("pk"))


def labels_of(workflow: Workflow) -> list[tuple[int, str, str]]:
    """Each version's id, label and state, newest first."""
    return list(workflow.versions.order_by("-pk").values_list("pk", "label", "state"))


def step_histories(versions: list[Version]) -> list[StepHistory]:
    """Each step's life over a workflow's history."""
    return follow_steps(
        VersionSteps(version.label, version.step_ids, version.renamed, version.state in TOOK_EFFECT)
        for version in versions
    )


def filter_versions(actor: Actor, query: VersionQuery) -> Listing[Version]:
    refs = {"project_id": "workflow__project__ref", "workflow": "workflow__ref", "workflow_version": "label"}
    return Listing([query.narrow(visible_versions(actor), state="state", **refs)])


def listed_workflows(actor: Actor, query: WorkflowQuery) -> QuerySet[Workflow]:
    return query.narrow(visible_workflows(actor), project_id="project__ref", workflow="ref")
