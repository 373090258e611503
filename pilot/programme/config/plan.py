"""What applying a config file would change. It writes nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import Field

from pilot.access.models import Project
from pilot.access.selectors import named_project
from pilot.core.actor import SYSTEM, Actor
from pilot.core.errors import ConflictError, RefusedError
from pilot.core.readiness.loosening import loosens, shown
from pilot.core.roles import Capability
from pilot.core.settings import AutomationSettings, flattened, require_a_margin, resolved
from pilot.formats.toml_files import key_path, under
from pilot.programme.config.export import rule_table
from pilot.programme.config.file import AutomationTable, ProjectTable, RuleTable, WantedProject
from pilot.runs.automations.schemas import Tracking
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.models import Automation, Rule
from pilot.runs.triage.selectors import require_failures, visible_rules
from pilot.runs.triage.services import MAX_RULES
from pilot.runs.triage.wording import rule_text
from pilot.web.api import Answer

Layer = dict[str, Any]
Line = tuple[str, bool]  # a change in words, and whether it loosens


class Change(Answer):
    project_id: str
    automation_id: str | None
    text: str
    loosens: bool = Field(description="It makes readiness easier to reach, so the next decision lists it.")


class RuleChanges(NamedTuple):
    gone: list[Rule]
    new: list[RuleTable]


def plan_config(actor: Actor, wanted: dict[str, WantedProject], just_made: Collection[str] = ()) -> list[Change]:
    """`just_made` has the projects that exist only so that they can be locked."""
    for ref in wanted:
        actor.require(Capability.READ, ref)
    changes: list[Change] = []
    for ref, table in wanted.items():
        automations = {one.ref: one for one in visible_automations(SYSTEM).filter(project__ref=ref)}
        project = None if ref in just_made else named_project(ref)
        changes += _of_a_project(ref, table, project, automations, rules_by_automation(ref))
    return changes


def plan_from_nothing(wanted: dict[str, WantedProject]) -> list[Change]:
    """As a new home would answer, with no database."""
    return [one for ref, table in wanted.items() for one in _of_a_project(ref, table, None, {}, defaultdict(list))]


def rule_changes(wanted: WantedProject, rules: defaultdict[str, list[Rule]]) -> dict[str, RuleChanges]:
    """For each table of the file, under the same refs as `rules`."""
    tables: dict[str, ProjectTable | AutomationTable | None] = {"": wanted.own, **wanted.automations}
    return {name: _between(rules[name], table.rules) for name, table in tables.items() if table}


def _between(present: Sequence[Rule], wanted: Sequence[RuleTable]) -> RuleChanges:
    """One whose reason changes is both gone and new. Of two alike, the first counts."""
    had = {repr(rule_table(rule.rule, rule.reason)): rule for rule in present}
    distinct = {repr(rule_table(rule, "")): rule for rule in reversed(wanted)}
    want = {repr(rule_table(rule, rule.reason)): rule for rule in reversed(distinct.values())}
    gone = [rule for key, rule in had.items() if key not in want]
    return RuleChanges(gone, [rule for key, rule in want.items() if key not in had])


def rules_by_automation(project_ref: str) -> defaultdict[str, list[Rule]]:
    """The whole project's are under the empty ref."""
    rules = defaultdict(list)
    for rule in visible_rules(SYSTEM).filter(project__ref=project_ref).order_by("pk"):
        rules[rule.automation.ref if rule.automation else ""].append(rule)
    return rules


def _of_a_project(
    ref: str,
    wanted: WantedProject,
    project: Project | None,
    automations: dict[str, Automation],
    rules: defaultdict[str, list[Rule]],
) -> Iterator[Change]:
    own, of_rules = wanted.own, rule_changes(wanted, rules)
    old, categories = (project.defaults, project.failure_categories) if project else ({}, [])
    new = own.layer if own else old
    lines: dict[str, list[Line]] = {"": [] if project else [("add the project", False)]}
    if own:
        _check(("projects", ref), resolved(new), own.rules)
        lines[""] += [*_of_settings([old], [new]), *_of_rules(of_rules[""])]
        if set(categories) != set(own.failure_categories):
            lines[""].append((_went("failure_categories", categories, own.failure_categories), False))
    for name in dict.fromkeys([*wanted.automations, *automations]):
        table, automation = wanted.automations.get(name), automations.get(name)
        overrides = automation.overrides if automation else {}
        settings = resolved(new, table.layer if table else overrides)
        _check(("projects", ref, "automations", name), settings, table.rules if table else ())
        if table:
            lines[name] = [*_of_tracking(automation, table), *_of_settings([old, overrides], [new, table.layer])]
            lines[name] += _of_rules(of_rules[name])
    _check_room(ref, sum(map(len, rules.values())), of_rules.values())
    for name, found in lines.items():
        yield from (
            Change(project_id=ref, automation_id=name or None, text=text, loosens=looser) for text, looser in found
        )


def _check(path: tuple[str, ...], settings: AutomationSettings, rules: Sequence[RuleTable]) -> None:
    key = key_path(*path)
    try:
        require_a_margin(settings)
        for place, rule in enumerate(rules):
            key = f"{key_path(*path)}.rules.{place}"
            require_failures(rule, settings)
    except RefusedError as refusal:
        raise RefusedError.of(under(key, refusal)) from None


def _check_room(ref: str, present: int, changes: Iterable[RuleChanges]) -> None:
    total = present + sum(len(new) - len(gone) for gone, new in changes)
    if total > MAX_RULES:
        message = f"would have {total:,} rules with those of its automations, and a project holds at most {MAX_RULES:,}"
        raise ConflictError("too_many_rules", message, key_path("projects", ref))


def _of_tracking(automation: Automation | None, table: AutomationTable) -> Iterator[Line]:
    if automation is None:
        yield "add the automation", False
    for name in Tracking.model_fields:
        before, after = getattr(automation or Tracking(), name), getattr(table, name)
        if before != after:
            yield (
                _went(name, *(value if isinstance(value, bool) else str(value or "none") for value in (before, after))),
                False,
            )


def _of_settings(old_layers: list[Layer], new_layers: list[Layer]) -> Iterator[Line]:
    """Each that the last layer sets differently, by the values in force."""
    before, after = (flattened(resolved(*layers)) for layers in (old_layers, new_layers))
    old, new = (_by_name(layers[-1]) for layers in (old_layers, new_layers))
    for name in (name for name in after if old.get(name) != new.get(name)):
        text = (
            _went(name, before[name], after[name])
            if before[name] != after[name]
            else f"{name} stays {shown(name, after[name])}"
        )
        text += ", inherited" if name not in new else ", set here" * (before[name] == after[name])
        yield text, loosens(name, before[name], after[name], after["success_statuses"])


def _of_rules(changes: RuleChanges) -> Iterator[Line]:
    gone, new = changes
    yield from ((f"delete the rule “{rule_text(rule.rule)}”", False) for rule in gone)
    yield from ((f"add the rule “{rule_text(rule)}”", True) for rule in new)


def _by_name(layer: Layer) -> Layer:
    return layer | {f"policy.{name}": value for name, value in layer.get("policy", {}).items()}


def _went(name: str, before: Any, after: Any) -> str:
    return f"{name}: {shown(name, before)} → {shown(name, after)}"
