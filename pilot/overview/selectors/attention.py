"""What an automation's recent runs hint at, though nobody has to decide anything."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django.urls import reverse

from pilot.core.phrases import counted
from pilot.overview.selectors.activity import Activity


class Item(NamedTuple):
    kind: str
    tone: str
    subject: str
    text: str
    address: str
    since_ns: int | None = None


def hints(activities: Iterable[Activity]) -> Iterator[Item]:
    for activity in activities:
        automation = activity.automation
        name, coverage = f"{automation.project.ref} / {automation.ref}", reverse("coverage", args=[automation.pk])
        if activity.never_pairs:
            text = "Both sides report, but no run id is on both. See how their ids differ"
            yield Item("no pairs", "warn", name, text, coverage)
        elif activity.shadow_is_silent:
            text = "The current side reports, and the shadow has missed every run of the latest day"
            yield Item("silent shadow", "warn", name, text, coverage)
        if activity.anomalies:
            runs = f"{reverse('runs')}?{activity.refs}&flag=anomaly&since={activity.since}"
            yield Item("anomaly", "warn", name, f"{counted(activity.anomalies, 'run')} with an anomaly", runs)
