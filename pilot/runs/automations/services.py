"""Changes an automation's settings, policy and stage, or a project's defaults and failure categories."""

import time
from collections.abc import Collection
from typing import Any

from pilot.access.models import Project
from pilot.access.services.projects import save_project_settings
from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import Problem, RefusedError
from pilot.core.records.keys import AutomationKey
from pilot.core.revisions import require_unchanged
from pilot.core.roles import Capability
from pilot.core.settings import AutomationSettings, flattened, patched, require_a_margin, resolved
from pilot.core.statistics.chance import Failures
from pilot.runs.automations.schemas import AutomationPatch, ProjectPatch
from pilot.runs.automations.selectors import shown_of_automation, shown_of_project
from pilot.runs.judging.batch import BATCH
from pilot.runs.judging.criteria import ensure_automations
from pilot.runs.judging.locks import lock_automation, lock_project
from pilot.runs.judging.services import judge_again, start_rejudging
from pilot.runs.models import Automation, Run
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction

_ABOUT_THE_PATCH = ("revision", "reason")


def configure_automation(actor: Actor, automation: Automation, patch: Any) -> None:
    """`patch` holds the keys to change. Null makes one inherited again. It may hold a `revision` and a `reason`."""
    actor.require(Capability.APPROVE, automation.project.ref)
    about = AutomationPatch()
    if isinstance(patch, dict):
        about = AutomationPatch.model_validate({key: patch[key] or "" for key in _ABOUT_THE_PATCH if key in patch})
        patch = {key: value for key, value in patch.items() if key not in _ABOUT_THE_PATCH}
    with write_transaction():
        automation = lock_automation(automation.pk)
        overrides = patched(automation.overrides, patch)
        require_unchanged(about.revision, shown_of_automation(automation))
        if overrides == automation.overrides:
            return
        before, after = automation.settings, resolved(automation.project.defaults, overrides)
        require_a_margin(after)
        Automation.objects.filter(pk=automation.pk).update(overrides=overrides)
        if _judges_differently(before, after):
            start_rejudging([automation], derive=True)
        named = {"project": automation.project.ref, "automation": automation.ref}
        details = _changes(before, after) | ({"reason": about.reason} if about.reason else {})
        audit.record(actor, "automation.configure", f"automation:{automation.pk}", **named, **details)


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
        if (defaults, categories) == (project.defaults, project.failure_categories):
            return
        for settings in (resolved(defaults), *(resolved(defaults, one.overrides) for one in automations)):
            require_a_margin(settings)
        changes = _changes(resolved(project.defaults), resolved(defaults))
        if categories != project.failure_categories:
            changes["before"]["failure_categories"] = project.failure_categories
            changes["after"]["failure_categories"] = categories
        save_project_settings(project, defaults=defaults, failure_categories=categories)
        affected = [one for one in automations if _judges_differently(one.settings, resolved(defaults, one.overrides))]
        start_rejudging(affected, derive=True)
        audit.record(actor, "project.configure", f"project:{project.pk}", project=project.ref, **changes)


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
