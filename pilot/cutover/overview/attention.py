"""What needs a person, most urgent first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q
from django.template.defaultfilters import pluralize
from django.urls import reverse

from pilot.access.actor import Actor
from pilot.cutover.overview.activity import Activity
from pilot.cutover.selectors import proposed_decisions
from pilot.runs.contributions import ANOMALY
from pilot.runs.models import Automation, Divergence, Run
from pilot.versions.selectors import awaiting_versions

_URGENCY = ("mismatch after cutover", "approval", "divergence", "no pairs", "silent shadow", "anomaly")


@dataclass(frozen=True)
class Need:
    kind: str
    subject: str
    text: str
    url: str

    @property
    def tone(self) -> str:
        return "bad" if self.kind in ("mismatch after cutover", "divergence") else "warn"


def needs(actor: Actor, activities: Sequence[Activity], others: Iterable[Need] = ()) -> list[Need]:
    found = {activity.automation.pk: activity for activity in activities if activity.automation}
    return sorted([*_decisions(actor, found), *others, *_of_runs(found)], key=lambda need: _URGENCY.index(need.kind))


def waiting_rewrites(actor: Actor, project_ref: str = "") -> Iterator[Need]:
    versions = actor.scope(awaiting_versions(), "workflow__project__ref")
    for version in versions.filter(workflow__project__ref=project_ref) if project_ref else versions:
        subject = f"{version.workflow.project.ref} / {version.workflow.ref}"
        text = f"Version {version.label} is a rewrite that awaits approval"
        yield Need("approval", subject, text, reverse("version", args=[version.pk]))


def _name(automation: Automation) -> str:
    return f"{automation.project.ref} / {automation.ref}"


def _decisions(actor: Actor, activities: dict[int, Activity]) -> Iterator[Need]:
    for decision in proposed_decisions(actor):
        if decision.automation_id in activities:
            url = reverse("decision", args=[decision.pk])
            yield Need("approval", _name(decision.automation), "A cutover is proposed, and awaits approval", url)


def _of_runs(activities: dict[int, Activity]) -> Iterator[Need]:
    open_divergences = Divergence.objects.filter(automation__in=activities, state=Divergence.State.OPEN, count__gt=0)
    counted = open_divergences.values_list("automation").annotate(
        open=Count("pk"), recurred=Count("pk", filter=Q(recurrences__gt=0))
    )
    divergences = {automation_id: (n, recurred) for automation_id, n, recurred in counted}
    for pk, activity in activities.items():
        automation = activity.automation
        assert automation
        name, runs = _name(automation), f"{reverse('runs')}?{activity.refs}"
        if pk in divergences:
            n, recurred = divergences[pk]
            url = f"{reverse('divergences')}?{activity.refs}&state=open"
            if automation.stage == Automation.Stage.CUT_OVER:
                since = Run.objects.filter(divergence=OuterRef("pk"), time_ns__gte=automation.cutover_periods[-1][0])
                if open_divergences.filter(Exists(since), automation=automation).exists():
                    yield Need("mismatch after cutover", name, "The sides have differed since the cutover", url)
            text = f"{n:,} open divergence{pluralize(n)}" + (f", {recurred:,} of them back again" if recurred else "")
            yield Need("divergence", name, text, url)
        if activity.never_pairs:
            text = "Both sides report, but no run id is on both. Send a key that they share as run_id"
            yield Need("no pairs", name, text, runs)
        elif activity.shadow_is_silent:
            text = "The current side reports, and the shadow has missed every run of the latest day"
            yield Need("silent shadow", name, text, f"{runs}&verdict=missing_shadow")
        if n := activity.flags[ANOMALY]:
            url = f"{runs}&flag=anomaly&since={activity.since}"
            yield Need("anomaly", name, f"{n:,} run{pluralize(n)} with a runner anomaly", url)
