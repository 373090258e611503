"""Reads automations."""

from collections.abc import Collection
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from pilot.access.models import Project
from pilot.core.actor import Actor
from pilot.core.errors import RefusedError
from pilot.core.readiness.loosening import shown
from pilot.core.records.vocabulary import Side
from pilot.core.revisions import Shown
from pilot.core.settings import AutomationSettings, flattened, resolved
from pilot.runs.models import Automation, ReportedVersion, Run


def visible_automations(actor: Actor) -> QuerySet[Automation]:
    return actor.scope(Automation.objects.select_related("project"))


def named_automation(actor: Actor, project_ref: str, automation_ref: str) -> Automation:
    found = visible_automations(actor).filter(project__ref=project_ref, ref=automation_ref).first()
    if found is None:
        raise RefusedError("unknown_automation", "names no automation that this project has reported", "automation_id")
    return found


def cutover_ns(automation: Automation) -> int | None:
    """When it was cut over, if it still is."""
    return automation.cutover_periods[-1][0] if automation.stage == Automation.Stage.CUT_OVER else None


def reported_versions(automation: Automation) -> QuerySet[ReportedVersion]:
    """Those that have runs, newest first."""
    return automation.reported_versions.filter(run_count__gt=0).order_by("-pk")


def with_newest_run(automations: QuerySet[Automation]) -> list[tuple[Automation, int | None]]:
    """Each with the time of its newest run."""
    newest = Run.objects.filter(automation=OuterRef("pk")).order_by("-time_ns").values("time_ns")[:1]
    return [(found, found.newest_ns) for found in automations.annotate(newest_ns=Subquery(newest))]


def has_a_run() -> Exists:
    """For a query of automations, as is the next."""
    return Exists(Run.objects.filter(automation=OuterRef("pk")))


def first_run_ns() -> Subquery:
    return Subquery(Run.objects.filter(automation=OuterRef("pk")).order_by("time_ns").values("time_ns")[:1])


def first_runs_of_labels(automation: Automation, most: int) -> list[tuple[str, int]]:
    """The shadow's newest labels, each with the time of its first run."""
    first = Run.objects.filter(shadow_version=OuterRef("pk")).order_by("time_ns").values("time_ns")[:1]
    labelled = reported_versions(automation).filter(side=Side.SHADOW).exclude(label="")
    found = labelled.annotate(first_ns=Coalesce("pruned_first_ns", Subquery(first))).values_list("label", "first_ns")
    return [(label, first_ns) for label, first_ns in found[:most] if first_ns]


def automations_named(project_ids: Collection[int], refs: Collection[str]) -> QuerySet[Automation]:
    """Those of any of these projects that have any of these refs."""
    return Automation.objects.select_related("project").filter(project__in=project_ids, ref__in=refs)


def shown_of_automation(automation: Automation) -> list[Shown]:
    tracking = [
        Shown(f"the owner is {automation.owner or 'nobody'}"),
        Shown(f"it is due on {automation.due}" if automation.due else "it has no due date"),
        Shown("it is archived" if automation.archived else "it is not archived"),
    ]
    return _shown_settings(automation.settings, automation.overrides) + tracking


def shown_of_project(project: Project) -> list[Shown]:
    categories = Shown(f"the setting failure_categories is {shown('failure_categories', project.failure_categories)}")
    return [*_shown_settings(resolved(project.defaults), project.defaults), categories]


def _shown_settings(in_force: AutomationSettings, own: dict[str, Any]) -> list[Shown]:
    set_here = {*own, *(f"policy.{name}" for name in own.get("policy", ()))}
    return [
        Shown(
            f"the setting {name.removeprefix('policy.')} is {shown(name, value)}"
            + ", inherited" * (name not in set_here)
        )
        for name, value in flattened(in_force).items()
    ]
