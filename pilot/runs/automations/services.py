"""Adds an automation, and changes its owner, settings and stage, or a project's defaults."""

import time
from collections.abc import Collection
from typing import Any

from pydantic_core import to_jsonable_python

from pilot.access.models import Project
from pilot.access.services.projects import save_project_settings
from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, Problem, RefusedError
from pilot.core.records.keys import AutomationKey
from pilot.core.revisions import require_unchanged
from pilot.core.roles import Capability
from pilot.core.settings import AutomationSettings, flattened, patched, require_a_margin, resolved
from pilot.core.statistics.chance import Failures
from pilot.runs.automations.schemas import AutomationPatch, NewAutomation, ProjectPatch, Tracking
from pilot.runs.automations.selectors import shown_of_automation, shown_of_project
from pilot.runs.judging.batch import BATCH
from pilot.runs.judging.criteria import ensure_automations, known_automations
from pilot.runs.judging.locks import lock_automation, lock_project
from pilot.runs.judging.services import judge_again, start_rejudging
from pilot.runs.models import Automation, Run
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction

_BESIDE_THE_SETTINGS = ("revision", "reason", *Tracking.model_fields)


def add_automation(actor: Actor, request: NewAutomation) -> tuple[Automation, bool]:
    """Before its first report. Returns the automation, and whether it is new."""
    actor.require(Capability.OPERATE, request.project_id)
    key, tracking = (
        (request.project_id, request.automation_id),
        request.model_dump(include=set(Tracking.model_fields), exclude_unset=True),
    )
    with write_transaction():
        is_new = not known_automations([key])
        automation = lock_automation(ensure_automations([key])[key])
        if is_new:
            note_as_planned(actor, automation)
            set_tracking(actor, automation, tracking)
        elif any(getattr(automation, name) != value for name, value in tracking.items()):
            raise ConflictError("exists", "names an automation that exists; change that one instead", "automation_id")
    return automation, is_new


def configure_automation(actor: Actor, automation: Automation, patch: Any) -> None:
    """`patch` is as AutomationPatch describes it: the keys to change, where null makes one inherited again."""
    actor.require(Capability.APPROVE, automation.project.ref)
    beside = {key: patch[key] for key in _BESIDE_THE_SETTINGS if key in patch} if isinstance(patch, dict) else {}
    about = AutomationPatch.model_validate({key: value for key, value in beside.items() if value is not None})
    patch = {key: value for key, value in patch.items() if key not in beside} if beside else patch
    with write_transaction():
        automation = lock_automation(automation.pk)
        overrides = patched(automation.overrides, patch)
        require_unchanged(about.revision, shown_of_automation(automation))
        require_a_margin(resolved(automation.project.defaults, overrides))
        set_overrides(actor, automation, overrides, about.reason)
        set_tracking(
            actor, automation, {name: getattr(about, name) for name in Tracking.model_fields if name in beside}
        )


def configure_project(actor: Actor, project: Project, patch: ProjectPatch) -> None:
    actor.require(Capability.APPROVE, project.ref)
    with write_transaction():
        automations = lock_project(project.pk)
        project.refresh_from_db()
        require_unchanged(patch.revision, shown_of_project(project))
        defaults, categories = project.defaults, project.failure_categories
        if "defaults" in patch.model_fields_set:
            defaults = {} if patch.defaults is None else _patched_defaults(defaults, patch.defaults)
        if "failure_categories" in patch.model_fields_set:
            categories = list(dict.fromkeys(patch.failure_categories))
        for settings in (resolved(defaults), *(resolved(defaults, one.overrides) for one in automations)):
            require_a_margin(settings)
        set_defaults(actor, project, automations, defaults, categories)


def note_as_planned(actor: Actor, automation: Automation) -> None:
    """The caller has checked the actor and the values, and holds the locks, as for the next three."""
    automation.planned_ns = time.time_ns()
    automation.save(update_fields=["planned_ns"])
    _record(actor, "automation.add", automation)


def set_tracking(actor: Actor, automation: Automation, values: dict[str, Any]) -> None:
    if not (after := {name: value for name, value in values.items() if getattr(automation, name) != value}):
        return
    before = {name: getattr(automation, name) for name in after}
    vars(automation).update(after)
    automation.save(update_fields=list(after))
    _record(actor, "automation.track", automation, **to_jsonable_python({"before": before, "after": after}))


def set_overrides(actor: Actor, automation: Automation, overrides: dict[str, Any], reason: str = "") -> None:
    if overrides == automation.overrides:
        return
    before, after = (resolved(automation.project.defaults, layer) for layer in (automation.overrides, overrides))
    Automation.objects.filter(pk=automation.pk).update(overrides=overrides)
    if _judges_differently(before, after):
        start_rejudging([automation], derive=True)
    _record(
        actor, "automation.configure", automation, **_changes(before, after), **({"reason": reason} if reason else {})
    )


def set_defaults(
    actor: Actor, project: Project, automations: list[Automation], defaults: dict[str, Any], categories: list[str]
) -> None:
    if (defaults, categories) == (project.defaults, project.failure_categories):
        return
    changes = _changes(resolved(project.defaults), resolved(defaults))
    if categories != project.failure_categories:
        changes["before"]["failure_categories"] = project.failure_categories
        changes["after"]["failure_categories"] = categories
    affected = [one for one in automations if _judges_differently(one.settings, resolved(defaults, one.overrides))]
    save_project_settings(project, defaults=defaults, failure_categories=categories)
    start_rejudging(affected, derive=True)
    audit.record(actor, "project.configure", f"project:{project.pk}", project=project.ref, **changes)


def _record(actor: Actor, action: str, automation: Automation, **details: Any) -> None:
    named = {"project": automation.project.ref, "automation": automation.ref}
    audit.record(actor, action, f"automation:{automation.pk}", **named, **details)


def _patched_defaults(defaults: dict[str, Any], patch: Any) -> dict[str, Any]:
    try:
        return patched(defaults, patch)
    except RefusedError as refusal:
        problems = [Problem(f"defaults.{p.field or ''}".rstrip("."), p.rule, p.message) for p in refusal.problems]
    raise RefusedError.of(problems)


def _judges_differently(before: AutomationSettings, after: AutomationSettings) -> bool:
    changed = _changes(before, after)["after"]
    return any(
        name == "policy.max_run_hours" or not name.startswith(("policy.", "evidence_versions", "sample_rate"))
        for name in changed
    )


def _changes(before: AutomationSettings, after: AutomationSettings) -> dict[str, Any]:
    """The values in force that differ, by name. A policy's are named `policy.KEY`."""
    old, new = flattened(before), flattened(after)
    names = [name for name in new if old[name] != new[name]]
    return {"before": {name: old[name] for name in names}, "after": {name: new[name] for name in names}}


def cut_over(automation: Automation, now_ns: int, approved: Failures) -> None:
    """The caller holds the automation's lock, as for the next two."""
    automation.cutover_periods.append([now_ns, None])
    automation.approved_results = [approved.failed, approved.of]
    _enter_stage(automation, Automation.Stage.CUT_OVER, now_ns)


def roll_back(automation: Automation, now_ns: int) -> None:
    automation.cutover_periods[-1][1] = now_ns
    _enter_stage(automation, Automation.Stage.ROLLED_BACK, now_ns)


def start_evidence_anew(automation: Automation) -> None:
    now_ns = time.time_ns()
    Automation.objects.filter(pk=automation.pk).update(evidence_restarted_ns=now_ns)
    _judge_runs_from(automation, now_ns)


def _enter_stage(automation: Automation, stage: str, now_ns: int) -> None:
    automation.stage = stage
    automation.save(update_fields=["stage", "cutover_periods", "approved_results"])
    _judge_runs_from(automation, now_ns)


def _judge_runs_from(automation: Automation, now_ns: int) -> None:
    """A clock that is ahead puts runs past now. Their stage, or the start of their rates, has changed."""
    if judge_again(Run.objects.filter(automation=automation, time_ns__gte=now_ns)) == BATCH:
        start_rejudging([automation])


def lock_automations_of_runs(run_ids: list[int]) -> list[Automation]:
    """Inside a write transaction, as for the next two."""
    ids = {pk for (pk,) in bulk.select("SELECT automation_id FROM runs_run WHERE id IN ({})", run_ids)}
    bulk.lock_rows(Automation, ids)
    return list(Automation.objects.select_related("project").filter(pk__in=ids))


def ensure_and_lock_automations(keys: Collection[AutomationKey]) -> None:
    bulk.lock_rows(Automation, ensure_automations(keys).values())


def mark_as_sandbox(automation_id: int) -> None:
    Automation.objects.filter(pk=automation_id).update(is_sandbox=True)
