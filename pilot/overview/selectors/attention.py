"""What needs a person, most urgent first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Count, Q
from django.template.defaultfilters import pluralize
from django.urls import reverse

from pilot.core.actor import Actor
from pilot.cutover.decisions.selectors import proposed_decisions
from pilot.overview.selectors.activity import Activity
from pilot.runs.automations.selectors import cutover_ns
from pilot.runs.models import Automation
from pilot.runs.triage.selectors import has_open_divergence_since, open_divergences
from pilot.versions.selectors import awaiting_versions

_URGENCY = ("mismatch after cutover", "approval", "divergence", "no pairs", "silent shadow", "anomaly")


@dataclass(frozen=True)
class AttentionItem:
    kind: str
    subject: str
    text: str
    url: str

    @property
    def tone(self) -> str:
        return "bad" if self.kind in ("mismatch after cutover", "divergence") else "warn"


def needs(actor: Actor, activities: Sequence[Activity], others: Iterable[AttentionItem] = ()) -> list[AttentionItem]:
    found = {activity.automation.pk: activity for activity in activities if activity.automation}
    return sorted([*_decisions(actor, found), *others, *_of_runs(found)], key=lambda need: _URGENCY.index(need.kind))


def waiting_rewrites(actor: Actor, project_ref: str = "") -> Iterator[AttentionItem]:
    versions = actor.scope(awaiting_versions(), "workflow__project__ref")
    for version in versions.filter(workflow__project__ref=project_ref) if project_ref else versions:
        subject = f"{version.workflow.project.ref} / {version.workflow.ref}"
        text = f"Version {version.label} is a rewrite that awaits approval"
        yield AttentionItem("approval", subject, text, reverse("version", args=[version.pk]))


def _name(automation: Automation) -> str:
    return f"{automation.project.ref} / {automation.ref}"


def _decisions(actor: Actor, activities: dict[int, Activity]) -> Iterator[AttentionItem]:
    for decision in proposed_decisions(actor):
        if decision.automation_id in activities:
            url = reverse("decision", args=[decision.pk])
            yield AttentionItem(
                "approval", _name(decision.automation), "A cutover is proposed, and awaits approval", url
            )


def _of_runs(activities: dict[int, Activity]) -> Iterator[AttentionItem]:
    counted = (
        open_divergences()
        .filter(automation__in=activities)
        .values_list("automation")
        .annotate(open=Count("pk"), recurred=Count("pk", filter=Q(recurrences__gt=0)))
    )
    divergences = {automation_id: (n, recurred) for automation_id, n, recurred in counted}
    for pk, activity in activities.items():
        automation = activity.automation
        assert automation
        name, runs = _name(automation), f"{reverse('runs')}?{activity.refs}"
        if pk in divergences:
            n, recurred = divergences[pk]
            url = f"{reverse('divergences')}?{activity.refs}&state=open"
            if (since_ns := cutover_ns(automation)) and has_open_divergence_since(automation, since_ns):
                yield AttentionItem("mismatch after cutover", name, "The sides have differed since the cutover", url)
            text = f"{n:,} open divergence{pluralize(n)}" + (f", {recurred:,} of them back again" if recurred else "")
            yield AttentionItem("divergence", name, text, url)
        if activity.never_pairs:
            text = "Both sides report, but no run id is on both. See how their ids differ"
            yield AttentionItem("no pairs", name, text, reverse("coverage", args=[pk]))
        elif activity.shadow_is_silent:
            text = "The current side reports, and the shadow has missed every run of the latest day"
            yield AttentionItem("silent shadow", name, text, reverse("coverage", args=[pk]))
        if n := activity.anomalies:
            url = f"{runs}&flag=anomaly&since={activity.since}"
            yield AttentionItem("anomaly", name, f"{n:,} run{pluralize(n)} with an anomaly", url)
