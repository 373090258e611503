"""Seeded tests of what the model leaves out: events, derived shadows, crashes, pruning and half-judged history."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from pilot.core import Observation
from pilot.core.actor import LOCAL
from pilot.core.records.vocabulary import Origin
from pilot.core.times import HOUR
from pilot.runs.automations.services import configure_automation
from pilot.runs.counts import changes as counting
from pilot.runs.counts.periods import Period, together
from pilot.runs.ingest.services import ingest, store_observations
from pilot.runs.judging.services import finish_rejudging, start_rejudging
from pilot.runs.models import (
    Automation,
    DivergenceCount,
    DurationCount,
    ReportedVersion,
    Rule,
    RuleCount,
    Run,
    RunCount,
    StepOkCount,
    StepTally,
)
from pilot.runs.retention.services import remove_runs
from tests.runs.counts.stored import stored_counts
from tests.support.reports import observed, passed, step

pytestmark = pytest.mark.django_db

_START = datetime.now(UTC) - timedelta(days=3)


def some_time(random):
    return (_START + timedelta(minutes=random.choice([0, 0, 20, 70, 1500, 1501]))).isoformat()


def some_observation(random):
    results = ["ok", "ok", "ok", "failed", "blocked", "skipped"]
    steps = [
        step(random.choice("abc"), random.choice(results), duration_ms=random.choice([None, 0, 40]))
        for _ in range(random.randrange(4))
    ]
    return observed(
        random.choice(["current", "shadow"]),
        f"run-{random.randrange(6)}",
        "shop",
        random.choice(["billing", "mail"]),
        status=random.choice(["completed", "completed", "running", "failed", "DONE"]),
        attempt_count=random.choice([0, 0, 0, 1]),
        observed_at=some_time(random),
        workflow_version=random.choice(["", "1", "2"]),
        duration_ms=random.choice([None, 5, 900.5]),
        fields=random.choice([{}, {"rows": 1}]),
        steps=steps,
    )


def some_event(random):
    boundary, claim = random.choice(["claimed", "execute_started", "reported"]), random.choice(["one", "one", "two"])
    return passed(boundary, f"run-{random.randrange(8)}", claim_id=claim, observed_at=some_time(random))


def change_something(random):
    automation = random.choice(Automation.objects.order_by("pk"))
    change = random.randrange(5)
    if change == 0:
        patch = {"status_map": random.choice([None, {"done": "completed"}, {"failed": "running"}])}
        configure_automation(LOCAL, automation, patch | {"grace_seconds": random.choice([0, 10**6])})
    elif change == 1:
        definition = {"kind": "ignore", "field": random.choice(["steps", "fields", "attempt_count"])}
        Rule.objects.create(project=automation.project, automation=automation, definition=definition)
        start_rejudging([automation])
    elif change == 2:
        automation.rules.all().delete()
        start_rejudging([automation])
    elif change == 3:
        derived = Observation.model_validate(some_observation(random) | {"side": "shadow"})
        store_observations([derived], origin=Origin.DERIVED, revision=random.randrange(3))
    else:
        run_ids = list(automation.runs.values_list("pk", flat=True)[:2])
        remove_runs(automation.pk, run_ids)


def kept():
    return {automation.ref: found for automation in Automation.objects.all() if (found := stored_counts(automation))}


def recounted():
    """From nothing, as after an upgrade."""
    for model in (RunCount, DivergenceCount, DurationCount, StepOkCount, RuleCount, StepTally):
        model.objects.all().delete()
    ReportedVersion.objects.update(run_count=0)
    Run.objects.update(scheme=None)
    for automation in Automation.objects.all():
        start_rejudging([automation])
        finish_rejudging(automation.pk)
    return kept()


@pytest.mark.parametrize("seed", range(6))
def test_the_counts_equal_a_recount_after_duplicates_late_reports_changes_and_crashes(seed, finish_jobs, monkeypatch):
    random = Random(seed)
    sent = []
    for _ in range(20):
        batch = [some_observation(random) for _ in range(4)] + random.sample(sent, min(len(sent), 2))
        if sent and random.random() < 0.2:
            with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):
                crash.setattr(counting.CountChanges, "write", lambda self: 1 / 0)
                ingest(LOCAL, "observations", batch)
        else:
            assert ingest(LOCAL, "observations", batch).errors == ()
            sent += batch
        ingest(LOCAL, "events", [some_event(random)])
        change_something(random)
        if random.random() < 0.5:  # otherwise, the next reports meet a history that is half judged
            finish_jobs()
    finish_jobs()
    assert kept() == recounted() != {}
    assert Run.objects.exclude(verdict="pending").exists()


@pytest.mark.parametrize("seed", range(6))
def test_any_arrival_order_gives_one_result(seed):
    results = []
    for shuffle in range(3):
        random = Random(seed)
        reports = [("observations", some_observation(random)) for _ in range(40)]
        reports += [("events", some_event(random)) for _ in range(15)]
        Random(shuffle).shuffle(reports)
        for kind, record in reports:
            ingest(LOCAL, kind, [record])
        runs = Run.objects.order_by("automation__ref", "ref")
        shown = ("ref", "verdict", "time_ns", "first_ns", "current_digest", "shadow_digest", "anomaly_kinds")
        results.append(list(runs.values_list(*shown, "differences_json", "divergence__signature")))
        for automation in Automation.objects.all():
            remove_runs(automation.pk, list(automation.runs.values_list("pk", flat=True)))
        assert kept() == {}
    assert results[0] == results[1] == results[2] != []


def test_a_window_is_counted_exactly_wherever_it_starts():
    random = Random(1)
    times = [_START + timedelta(minutes=random.randrange(4000)) for _ in range(150)]
    ingest(LOCAL, "observations", [observed("current", str(n), observed_at=t.isoformat()) for n, t in enumerate(times)])
    automation = Automation.objects.get()
    run_times = list(Run.objects.values_list("time_ns", flat=True))
    for edge in random.sample(run_times, 8):
        for start in (edge, edge + 1, edge // HOUR * HOUR, edge // (24 * HOUR) * 24 * HOUR):
            counted = together(Period(automation.pk, start).by_version().values())
            assert counted["missing_shadow"] == sum(time_ns >= start for time_ns in run_times)
