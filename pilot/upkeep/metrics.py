"""Prometheus metrics, read from the stored counts at each scrape, so every process gives the same answer."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count, OuterRef, Q, Subquery, Sum
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pilot import __version__
from pilot.access.actor import Actor
from pilot.core.readiness import ReadinessVerdict
from pilot.core.times import SECOND
from pilot.core.vocabulary import Verdict
from pilot.cutover.models import Decision, LastReadiness
from pilot.cutover.webhook.delivery import webhook_status
from pilot.jobs.health import work_health
from pilot.jobs.models import Job
from pilot.runs import selectors
from pilot.runs.models import Automation, Divergence, Kind, ReportCount, Run, Span, Tally

__all__ = ["Metrics"]

_NAMED = ["project", "automation"]
_TAKEN = (ReportCount.ACCEPTED, ReportCount.DUPLICATE)
_UNKNOWN = "unknown"


@dataclass(frozen=True)
class Metrics(Collector):
    """Only what `actor` may see. Sandbox automations are left out: they are no evidence."""

    actor: Actor

    def collect(self) -> Iterator[Metric]:
        build = GaugeMetricFamily("pilot_build_info", "The running version.", labels=["version"])
        build.add_metric([__version__], 1)
        work = work_health()
        yield build
        yield GaugeMetricFamily("pilot_workers", "Workers with a recent heartbeat.", work.live_workers)
        yield GaugeMetricFamily("pilot_queue_lag_seconds", "How long the oldest due work has waited.", work.lag_seconds)
        if self.actor.projects is None:  # these cannot be told apart by project
            yield from _whole_installation()
        yield self._refusals()

        newest = Run.objects.filter(automation=OuterRef("pk")).order_by("-time_ns").values("time_ns")[:1]
        visible = selectors.automations(self.actor).filter(is_sandbox=False)
        rows = visible.annotate(newest_ns=Subquery(newest)).values_list(
            "pk", "project__ref", "ref", "stage", "newest_ns"
        )
        stage = GaugeMetricFamily("pilot_stage", "1 for the automation's stage.", labels=[*_NAMED, "stage"])
        latest = GaugeMetricFamily("pilot_last_run_timestamp_seconds", "The time of its newest run.", labels=_NAMED)
        names: dict[int, list[str]] = {}
        for pk, project, automation, its_stage, newest_ns in rows:
            names[pk] = [project, automation]
            for value in Automation.Stage.values:
                stage.add_metric([*names[pk], value], value == its_stage)
            if newest_ns is not None:
                latest.add_metric(names[pk], newest_ns / SECOND)
        yield from (stage, latest, _verdicts(names), *_waiting(names), *_readiness(names))

    def _refusals(self) -> Metric:
        labels = ["project", "kind", "rule"]
        refused = CounterMetricFamily("pilot_refused_reports", "Records that were refused.", labels=labels)
        counts = self.actor.scope(ReportCount.objects.exclude(outcome__in=_TAKEN), "project_ref")
        for *values, n in counts.values_list("project_ref", "kind", "outcome").annotate(total=Sum("n")):
            refused.add_metric(values, n)
        return refused


def _whole_installation() -> Iterator[Metric]:
    taken = CounterMetricFamily("pilot_reports", "Records that were taken.", labels=["kind", "outcome"])
    counts = ReportCount.objects.filter(outcome__in=_TAKEN).values_list("kind", "outcome").annotate(total=Sum("n"))
    totals = {(kind, outcome): n for kind, outcome, n in counts}
    for kind in ("observations", "events", "comparisons"):
        for outcome in _TAKEN:
            taken.add_metric([kind, outcome], totals.get((kind, outcome), 0))
    yield taken
    jobs = Job.objects.aggregate(waiting=Count("pk"), failing=Count("pk", filter=Q(failures__gt=0)))
    yield GaugeMetricFamily("pilot_jobs", "Background jobs that are owed.", jobs["waiting"])
    yield GaugeMetricFamily("pilot_failing_jobs", "Jobs whose last try failed.", jobs["failing"])
    if webhook := webhook_status():
        yield GaugeMetricFamily("pilot_webhook_failures", "Failed tries of the message on its way.", webhook.failures)


def _verdicts(names: dict[int, list[str]]) -> Metric:
    runs = GaugeMetricFamily("pilot_runs", "Stored runs by their present verdict.", labels=[*_NAMED, "verdict"])
    # Naming every automation lets the index, which begins with it, skip the hourly and daily counts.
    tallies = Tally.objects.filter(automation__in=Automation.objects.all(), kind=Kind.VERDICT, span=Span.ALL)
    counts = {(pk, verdict): n for pk, verdict, n in tallies.values_list("automation_id", "key", "n")}
    for pk, named in names.items():
        for verdict in Verdict:
            runs.add_metric([*named, verdict.value], counts.get((pk, verdict.value), 0))
    return runs


def _waiting(names: dict[int, list[str]]) -> Iterator[Metric]:
    for name, meaning, rows in (
        ("pilot_open_divergences", "Open divergences.", Divergence.objects.filter(state="open", count__gt=0)),
        ("pilot_proposed_decisions", "Cutovers that await approval.", Decision.objects.filter(state="proposed")),
    ):
        gauge = GaugeMetricFamily(name, meaning, labels=_NAMED)
        counts = dict(rows.values_list("automation_id").annotate(n=Count("pk")))
        for pk, named in names.items():
            gauge.add_metric(named, counts.get(pk, 0))
        yield gauge


def _readiness(names: dict[int, list[str]]) -> Iterator[Metric]:
    verdicts = GaugeMetricFamily("pilot_readiness", "1 for the automation's readiness.", labels=[*_NAMED, "verdict"])
    unmet = GaugeMetricFamily(
        "pilot_unmet_check", "1 for each readiness check that is unmet.", labels=[*_NAMED, "check"]
    )
    # What no worker has judged lately is unknown, and never shown as ready.
    known = {last.pk: last for last in LastReadiness.objects.all() if not last.is_stale}
    for pk, named in names.items():
        last = known.get(pk)
        for verdict in (*ReadinessVerdict, _UNKNOWN):
            verdicts.add_metric([*named, str(verdict)], verdict == (last.verdict if last else _UNKNOWN))
        for check in last.unmet if last else ():
            unmet.add_metric([*named, check], 1)
    yield from (verdicts, unmet)
