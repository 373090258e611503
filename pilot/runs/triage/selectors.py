"""Reads rules and divergences, within an actor's projects."""

import time
from collections import Counter
from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from pilot.access.models import Project
from pilot.access.selectors import named_project
from pilot.core.actor import Actor
from pilot.core.comparison.judge import Judge, Meaning
from pilot.core.comparison.rules import ComparisonRule, spelled
from pilot.core.errors import RefusedError
from pilot.core.settings import ComparisonSettings, resolved
from pilot.runs.automations.selectors import named_automation
from pilot.runs.counts.selectors import runs_by_rule
from pilot.runs.evidence.divergences import unsettled_divergences
from pilot.runs.evidence.window import window_of
from pilot.runs.models import Automation, Divergence, Rule, Run, Waiver
from pilot.runs.triage.schemas import DivergenceQuery, RuleQuery, ScopedRule
from pilot.storage.keyset import Listing
from pilot.web.filters import moment_ns


def visible_rules(actor: Actor) -> QuerySet[Rule]:
    return actor.scope(Rule.objects.select_related("project", "automation"))


def rules_of(automation: Automation) -> QuerySet[Rule]:
    """Its own and its project's, in the order that they are tried."""
    applies = Q(automation=None) | Q(automation=automation)
    return Rule.objects.filter(applies, project_id=automation.project_id).order_by("pk")


def visible_divergences(actor: Actor) -> QuerySet[Divergence]:
    """Also those that have no run left; lists leave these out with `count__gt=0`."""
    return actor.scope(Divergence.objects.select_related("automation__project"), "automation__project__ref")


def scope_of(rule: ScopedRule) -> tuple[Project, Automation | None]:
    """A rule creates neither: with a mistyped name it would excuse nothing, and say nothing."""
    project = named_project(rule.project_id)
    if project is None:
        raise RefusedError("unknown_project", "is not a known project; send it a report first", "project_id")
    automation = project.automations.filter(ref=rule.automation_id).first() if rule.automation_id else None
    if rule.automation_id and automation is None:
        raise RefusedError("unknown_automation", "is not an automation of this project", "automation_id")
    require_failures(rule, automation.settings if automation else resolved(project.defaults))
    return project, automation


def require_failures(rule: ComparisonRule, settings: ComparisonSettings) -> None:
    """The current side can be at fault only where it did not succeed."""
    meanings = {Judge(settings).meaning(spelled(current)) for current, _ in rule.pairs if rule.kind == "outcome"}
    if meanings & {Meaning.SUCCESS, Meaning.IN_FLIGHT}:
        raise RefusedError("not_a_failure", "must each begin with a final status that is no success", "pairs")


def runs_touched(listed: Sequence[Rule]) -> dict[int, Counter[str]]:
    """For each rule's id, the runs in which it excuses a difference now, by their verdict."""
    owners = Automation.objects.filter(project__in={rule.project_id for rule in listed}).values_list("pk", flat=True)
    return runs_by_rule(list(owners))


def divergences_of(automation: Automation) -> QuerySet[Divergence]:
    return automation.divergences.filter(count__gt=0)


def waivers_of(automation: Automation) -> QuerySet[Waiver]:
    return automation.waivers.all()


def open_divergences() -> QuerySet[Divergence]:
    return Divergence.objects.filter(state=Divergence.State.OPEN, count__gt=0)


def _has_run_since(since_ns: int) -> Exists:
    return Exists(Run.objects.filter(divergence=OuterRef("pk"), time_ns__gte=since_ns))


def runs_touched_in(automation: Automation) -> Counter[int]:
    """For each rule's id, this automation's runs in which it excuses a difference now."""
    return Counter({rule_id: runs.total() for rule_id, runs in runs_by_rule([automation.pk]).items()})


def listed_divergences(actor: Actor, query: DivergenceQuery) -> QuerySet[Divergence]:
    """In any state."""
    listed = visible_divergences(actor).filter(count__gt=0)
    if query.untried:
        window = window_of(named_automation(actor, query.project_id, query.automation_id), time.time_ns())
        listed = listed.filter(pk__in=unsettled_divergences(window).untried)
    if query.since:
        listed = listed.filter(_has_run_since(moment_ns(query.since)))
    return query.narrow(listed, project_id="automation__project__ref", automation_id="automation__ref")


def filter_divergences(actor: Actor, query: DivergenceQuery) -> Listing[Divergence]:
    return Listing([query.narrow(listed_divergences(actor, query), state="state")], by="count")


def filter_rules(actor: Actor, query: RuleQuery) -> Listing[Rule]:
    rules = query.narrow(visible_rules(actor), project_id="project__ref")
    if query.automation_id:
        is_in_project = Exists(Automation.objects.filter(project=OuterRef("project"), ref=query.automation_id))
        rules = rules.filter(Q(automation__ref=query.automation_id) | Q(is_in_project, automation=None))
    return Listing([rules])
