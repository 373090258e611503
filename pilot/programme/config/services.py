"""Makes projects and automations match a config file, all or nothing."""

from pilot.access.selectors import named_project
from pilot.access.services.projects import ensure_projects, lock_projects
from pilot.core.actor import Actor
from pilot.core.roles import Capability
from pilot.programme.config.file import WantedProject
from pilot.programme.config.plan import Change, plan_config, rule_changes, rules_by_automation
from pilot.runs.automations.schemas import Tracking
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.automations.services import (
    ensure_and_lock_automations,
    note_as_planned,
    set_defaults,
    set_overrides,
    set_tracking,
)
from pilot.runs.triage.schemas import NewRule, RuleRemoval
from pilot.runs.triage.services import add_rule, delete_rule
from pilot.storage.transactions import write_transaction

_NOT_IN_THE_FILE = RuleRemoval(reason="It is not in the config file that was applied.")


def apply_config(actor: Actor, wanted: dict[str, WantedProject]) -> list[Change]:
    for ref in wanted:
        actor.require(Capability.APPROVE, ref)
    with write_transaction():
        new_projects = [ref for ref in wanted if named_project(ref) is None]
        lock_projects(ensure_projects(set(wanted)).values())
        present = set(visible_automations(actor).filter(project__ref__in=wanted).values_list("project__ref", "ref"))
        ensure_and_lock_automations(present)
        changes = plan_config(actor, wanted, new_projects)
        ensure_and_lock_automations({(ref, name) for ref, project in wanted.items() for name in project.automations})
        for ref, project in wanted.items():
            _apply(actor, ref, project, {name for own, name in present if own == ref})
    return changes


def _apply(actor: Actor, ref: str, wanted: WantedProject, present: set[str]) -> None:
    automations = visible_automations(actor).filter(project__ref=ref)
    rules = rule_changes(wanted, rules_by_automation(ref))
    if (own := wanted.own) and (project := named_project(ref)):
        categories = list(dict.fromkeys(own.failure_categories))
        categories = project.failure_categories if set(categories) == set(project.failure_categories) else categories
        set_defaults(actor, project, list(automations.all()), own.layer, categories)
    for automation in automations.order_by("pk"):
        if table := wanted.automations.get(automation.ref):
            if automation.ref not in present:
                note_as_planned(actor, automation)
            set_tracking(actor, automation, {name: getattr(table, name) for name in Tracking.model_fields})
            set_overrides(actor, automation, table.layer)
    for gone, _ in rules.values():  # all of them first, so that a full project can move a rule
        for rule in gone:
            delete_rule(actor, rule, _NOT_IN_THE_FILE)
    for name, (_, new) in rules.items():
        for one in new:
            add_rule(actor, NewRule(**dict(one), project_id=ref, automation_id=name))
