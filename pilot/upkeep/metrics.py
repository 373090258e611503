"""Prometheus metrics, read from the stored counts at each scrape, so every process gives the same answer."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pilot import __version__
from pilot.core.actor import SYSTEM, Actor
from pilot.core.readiness import ReadinessVerdict
from pilot.core.records.vocabulary import Verdict
from pilot.core.times import SECOND
from pilot.cutover.decisions.selectors import proposed_decisions
from pilot.cutover.readiness.last_known import last_known_readiness
from pilot.cutover.webhook.delivery import webhook_status
from pilot.jobs.selectors import job_counts, work_health
from pilot.runs.automations.selectors import visible_automations, with_newest_run
from pilot.runs.counts.selectors import verdict_totals
from pilot.runs.ingest.selectors import refused_totals, taken_totals
from pilot.runs.models import Automation, ReportCount
from pilot.runs.triage.selectors import open_divergences
from pilot.sources.following.selectors import visible_sources

__all__ = ["Metrics"]

_NAMED = ["project", "automation"]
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
        yield from self._refusals()
        yield from _sources(self.actor)

        stage = GaugeMetricFamily("pilot_stage", "1 for the automation's stage.", labels=[*_NAMED, "stage"])
        latest = GaugeMetricFamily("pilot_last_run_timestamp_seconds", "The time of its newest run.", labels=_NAMED)
        names: dict[int, list[str]] = {}
        for automation, newest_ns in with_newest_run(visible_automations(self.actor).filter(is_sandbox=False)):
            pk = automation.pk
            names[pk] = [automation.project.ref, automation.ref]
            for value in Automation.Stage.values:
                stage.add_metric([*names[pk], value], value == automation.stage)
            if newest_ns is not None:
                latest.add_metric(names[pk], newest_ns / SECOND)
        yield from (stage, latest, _verdicts(names), *_waiting(names), *_readiness(names))

    def _refusals(self) -> Iterator[Metric]:
        labels = ["project", "kind", "rule"]
        refused = CounterMetricFamily("pilot_refused_reports", "Records that were refused.", labels=labels)
        totals = refused_totals(self.actor)
        for values, n in totals.items():
            refused.add_metric(values, n)
        yield refused
        # A labelled series is born with its first burst, in which Prometheus sees no increase. This one starts at 0.
        yield CounterMetricFamily("pilot_refusals", "All records that were refused.", sum(totals.values()))


def _whole_installation() -> Iterator[Metric]:
    taken = CounterMetricFamily("pilot_reports", "Records that were taken.", labels=["kind", "outcome"])
    totals = taken_totals()
    for kind in ("observations", "events", "comparisons"):
        for outcome in ReportCount.TAKEN:
            taken.add_metric([kind, outcome], totals.get((kind, outcome), 0))
    yield taken
    waiting, failing = job_counts()
    yield GaugeMetricFamily("pilot_jobs", "Background jobs that are owed.", waiting)
    yield GaugeMetricFamily("pilot_failing_jobs", "Jobs whose last try failed.", failing)
    if webhook := webhook_status():
        yield GaugeMetricFamily("pilot_webhook_failures", "Tries that failed in a row.", webhook.failures)
        yield CounterMetricFamily("pilot_webhook_dropped", "Messages that were given up.", webhook.dropped)


def _sources(actor: Actor) -> Iterator[Metric]:
    labels = ["project", "source", "side"]
    behind, lag, failures, last = (
        GaugeMetricFamily(f"pilot_source_{name}", meaning, labels=labels)
        for name, meaning in (
            ("behind", "1 while readiness waits for it."),
            ("lag_seconds", "Of a followed source: since when runs may be unread."),
            ("failures", "Reads that failed in a row."),
            ("last_read_timestamp_seconds", "When a page of it was last read."),
        )
    )
    read = CounterMetricFamily("pilot_source_runs_read", "Runs that it has seen end.", labels=labels)
    rejected = CounterMetricFamily("pilot_source_runs_rejected", "Those that were rejected.", labels=labels)
    for source in visible_sources(actor):
        named = [source.project.ref, source.name, source.side]
        behind.add_metric(named, source.is_behind)
        failures.add_metric(named, source.failures)
        read.add_metric(named, source.runs_read)
        rejected.add_metric(named, source.runs_rejected)
        if source.every_seconds:
            lag.add_metric(named, source.lag_ms / 1000)
        if source.read_ns:
            last.add_metric(named, source.read_ns / SECOND)
    yield from (behind, lag, failures, last, read, rejected)


def _verdicts(names: dict[int, list[str]]) -> Metric:
    runs = GaugeMetricFamily("pilot_runs", "Stored runs by their present verdict.", labels=[*_NAMED, "verdict"])
    counts = verdict_totals(names)
    for pk, named in names.items():
        for verdict in Verdict:
            runs.add_metric([*named, verdict.value], counts[pk][verdict])
    return runs


def _waiting(names: dict[int, list[str]]) -> Iterator[Metric]:
    for name, meaning, rows in (
        ("pilot_open_divergences", "Open divergences.", open_divergences()),
        ("pilot_proposed_decisions", "Cutovers that await approval.", proposed_decisions(SYSTEM)),
    ):
        gauge = GaugeMetricFamily(name, meaning, labels=_NAMED)
        counts = dict(rows.order_by().values_list("automation_id").annotate(n=Count("pk")))
        for pk, named in names.items():
            gauge.add_metric(named, counts.get(pk, 0))
        yield gauge


def _readiness(names: dict[int, list[str]]) -> Iterator[Metric]:
    verdicts = GaugeMetricFamily("pilot_readiness", "1 for the automation's readiness.", labels=[*_NAMED, "verdict"])
    unmet = GaugeMetricFamily(
        "pilot_unmet_check", "1 for each readiness check that is unmet.", labels=[*_NAMED, "check"]
    )
    # What no worker has judged lately is unknown, and never shown as ready.
    known = last_known_readiness()
    for pk, named in names.items():
        last = known.get(pk)
        for verdict in (*ReadinessVerdict, _UNKNOWN):
            verdicts.add_metric([*named, str(verdict)], verdict == (last.verdict if last else _UNKNOWN))
        for check in last.unmet if last else ():
            unmet.add_metric([*named, check], 1)
    yield from (verdicts, unmet)
