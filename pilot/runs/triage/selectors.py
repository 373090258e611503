"""Reads rules and divergences, within an actor's projects."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db.models import F, Q, QuerySet

from pilot.access.actor import Actor
from pilot.access.models import Project
from pilot.core.errors import RefusedError
from pilot.runs import tallies
from pilot.runs.models import Automation, Divergence, Kind, Rule
from pilot.runs.selectors import automations
from pilot.runs.triage.requests import ScopedRule


def rules(actor: Actor) -> QuerySet[Rule]:
    return actor.scope(Rule.objects.select_related("project", "automation"))


def rules_for(automation: Automation) -> QuerySet[Rule]:
    """Its own and its project's, in the order that they are tried."""
    applies = Q(automation=None) | Q(automation=automation)
    return Rule.objects.filter(applies, project_id=automation.project_id).order_by("pk")


def divergences(actor: Actor) -> QuerySet[Divergence]:
    """Also those that have no run left; lists leave these out with `count__gt=0`."""
    return actor.scope(Divergence.objects.select_related("automation__project"), "automation__project__ref")


def rejudging(actor: Actor) -> QuerySet[Automation]:
    return automations(actor).exclude(judged_generation=F("generation")).order_by("pk")


def scope_of(rule: ScopedRule) -> tuple[Project, Automation | None]:
    """A rule creates neither: with a mistyped name it would excuse nothing, and say nothing."""
    project = Project.objects.filter(ref=rule.project_id).first()
    if project is None:
        raise RefusedError("unknown_project", "is not a known project; send it a report first", "project_id")
    if not rule.automation_id:
        return project, None
    automation = project.automations.filter(ref=rule.automation_id).first()
    if automation is None:
        raise RefusedError("unknown_automation", "is not an automation of this project", "automation_id")
    return project, automation


def runs_touched(listed: Sequence[Rule]) -> dict[int, Counter[str]]:
    """For each rule's id, the runs in which it excuses a difference now, by their verdict."""
    owners = Automation.objects.filter(project__in={rule.project_id for rule in listed}).values_list("pk", flat=True)
    touched: dict[int, Counter[str]] = defaultdict(Counter)
    for counts in tallies.all_time(list(owners), Kind.RULE).values():
        for (rule_id, verdict), n in counts.items():
            touched[rule_id][verdict] += n
    return touched
