"""What an automation's runs are judged by. It is read under the automation's lock, so it cannot go stale."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from pilot.access.services.projects import ensure_projects, lock_projects
from pilot.core.comparison.judge import Judge
from pilot.core.comparison.rules import ComparisonRule
from pilot.core.records.keys import AutomationKey
from pilot.core.settings import resolved
from pilot.core.times import HOUR
from pilot.runs.models import Automation
from pilot.runs.models.automations import started_anew_ns
from pilot.storage import bulk


@dataclass(frozen=True, slots=True)
class Criteria:
    id: int
    ref: str
    project_id: int
    cutover_periods: list[tuple[int, int | None]]
    restarted_ns: int
    judge: Judge
    max_run_ns: int
    derives_shadow: bool

    @property
    def started_anew_ns(self) -> int:
        return started_anew_ns(self.restarted_ns, self.cutover_periods)

    def was_cut_over(self, time_ns: int) -> bool:
        return any(start <= time_ns and (end is None or time_ns < end) for start, end in self.cutover_periods)


def ensure_automations(keys: Collection[AutomationKey]) -> dict[AutomationKey, int]:
    """Each key's id. Call it inside a write transaction, before locking any automation."""
    ids = known_automations(keys)
    if missing := sorted(set(keys) - ids.keys()):
        projects = ensure_projects({project for project, _ in missing})
        # A change to a whole project holds this lock, so it either sees these automations or is seen by them.
        lock_projects(projects.values())
        rows = [Automation(project_id=projects[project], ref=ref) for project, ref in missing]
        Automation.objects.bulk_create(rows, ignore_conflicts=True)
        ids = known_automations(keys)
    return ids


def known_automations(keys: Collection[AutomationKey]) -> dict[AutomationKey, int]:
    rows = bulk.select(
        "SELECT p.ref, a.ref, a.id FROM runs_automation a JOIN access_project p ON a.project_id = p.id"
        " WHERE p.ref IN ({}) AND a.ref IN ({})",
        {project for project, _ in keys},
        {ref for _, ref in keys},
    )
    return {(project, ref): pk for project, ref, pk in rows if (project, ref) in keys}


def lock_criteria(automation_ids: Collection[int]) -> dict[int, Criteria]:
    bulk.lock_rows(Automation, automation_ids)
    return read_criteria(automation_ids)


def read_criteria(automation_ids: Collection[int]) -> dict[int, Criteria]:
    rows = bulk.select(
        "SELECT a.id, a.ref, a.project_id, a.cutover_periods, a.evidence_restarted_ns, p.defaults, a.overrides,"
        " r.id, r.definition FROM runs_automation a JOIN access_project p ON p.id = a.project_id LEFT JOIN runs_rule r"
        " ON r.project_id = p.id AND (r.automation_id IS NULL OR r.automation_id = a.id)"
        " WHERE a.id IN ({}) ORDER BY r.id",
        list(automation_ids),
    )
    rules: dict[tuple[Any, ...], list[tuple[int, str]]] = {}
    for row in rows:
        rules.setdefault(row[:-2], []).extend([row[-2:]] if row[-1] else [])
    return {
        pk: Criteria(pk, ref, project_id, from_json(periods), restarted_ns, *_parsed(defaults, overrides, tuple(own)))
        for (pk, ref, project_id, periods, restarted_ns, defaults, overrides), own in rules.items()
    }


@lru_cache(maxsize=256)
def _parsed(defaults: str, overrides: str, rules: tuple[tuple[int, str], ...]) -> tuple[Judge, int, bool]:
    settings = resolved(from_json(defaults), from_json(overrides))
    judge = Judge(settings, {pk: ComparisonRule.from_stored(from_json(definition)) for pk, definition in rules})
    return judge, round(settings.policy.max_run_hours * HOUR), settings.shadow_source == "durable"
