import re
import time
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from pilot.core.times import DAY, HOUR
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness.services import refresh_all
from pilot.jobs.models import Job, Worker
from pilot.runs.models import Automation, ReportCount
from pilot.upkeep.retention import prune
from tests.support.reports import both, observed

BILLING = {"project": "shop", "automation": "billing"}


def heartbeat():
    Worker.objects.create(name="worker-1", started_ns=0, seen_ns=time.time_ns())


def overdue_job():
    Job.objects.create(name="runs.rejudge", payload={}, due_ns=time.time_ns() - HOUR)


def statuses(client):
    answers = [client.get(address) for address in ("/healthz", "/healthz?require=worker")]
    return answers[0].json()["worker"], *(answer.status_code for answer in answers)


def test_a_missing_or_lagging_worker_fails_only_the_monitor_that_asks(client, db):
    assert statuses(client) == ("down", 200, 503)
    heartbeat()
    assert statuses(client) == ("ok", 200, 200)
    overdue_job()
    assert statuses(client) == ("lagging", 200, 503)


def test_a_misspelt_requirement_is_not_taken_as_healthy(client, db):
    assert client.get("/healthz?require=workers").status_code == 400


def scrape(api, token=None):
    answer = api.call("GET", "/metrics", role="viewer", token=token)
    assert answer.status_code == 200
    return [sample for family in text_string_to_metric_families(answer.content.decode()) for sample in family.samples]


def value(samples, name, **labels):
    [found] = [sample.value for sample in samples if sample.name == name and sample.labels == labels]
    return found


def test_metrics_need_a_token_that_may_read(api, signed_in):
    assert api.call("GET", "/metrics", token="").status_code == 401
    assert api.call("GET", "/metrics", role="reporter").json()["errors"][0]["rule"] == "role_too_small"
    assert signed_in("admin").get("/metrics").status_code == 401


def test_metrics_have_ingest_refusals_verdicts_lag_and_readiness(api):
    records = both("same") + both("other", shadow={"status": "failed"})
    api.send(records + records[:1])
    api.post("observations/", observed("current", status="https://example.test/x"))
    refresh_all()
    overdue_job()

    samples = scrape(api)

    assert value(samples, "pilot_reports_total", kind="observations", outcome="accepted") == 4
    assert value(samples, "pilot_reports_total", kind="observations", outcome="duplicate") == 1
    assert value(samples, "pilot_refused_reports_total", project="shop", kind="observations", rule="url") == 1
    assert [value(samples, "pilot_runs", **BILLING, verdict=v) for v in ("match", "mismatch", "excused")] == [1, 1, 0]
    assert value(samples, "pilot_open_divergences", **BILLING) == 1
    assert value(samples, "pilot_queue_lag_seconds") >= 3600
    assert value(samples, "pilot_readiness", **BILLING, verdict="not_ready") == 1
    assert value(samples, "pilot_readiness", **BILLING, verdict="ready") == 0
    assert value(samples, "pilot_unmet_check", **BILLING, check="divergences") == 1
    documented = set(re.findall(r"pilot_\w+", (Path(__file__).parents[2] / "docs" / "operations.md").read_text()))
    assert {sample.name for sample in samples} <= documented


def test_readiness_that_nobody_has_judged_lately_is_unknown(api):
    api.send(both())
    assert value(scrape(api), "pilot_readiness", **BILLING, verdict="unknown") == 1
    refresh_all()
    LastReadiness.objects.update(verdict="ready", as_of_ns=time.time_ns() - HOUR)
    assert [value(scrape(api), "pilot_readiness", **BILLING, verdict=v) for v in ("ready", "unknown")] == [0, 1]


def test_a_limited_token_sees_only_its_projects(api):
    api.send(both() + both(project="bank"))
    api.post("observations/", observed("current", project="bank", status=""))
    samples = scrape(api, api.token("viewer", "shop"))
    assert {sample.labels["project"] for sample in samples if "project" in sample.labels} == {"shop"}
    assert "pilot_reports_total" not in {sample.name for sample in samples}


def test_sandbox_runs_are_left_out(api):
    api.send(both())
    Automation.objects.update(is_sandbox=True)
    assert not [sample for sample in scrape(api) if "automation" in sample.labels]


def test_a_ref_cannot_break_out_of_its_label(api):
    ref = 'a"}1\\n{b="é'
    api.send(both(automation=ref))
    assert value(scrape(api), "pilot_runs", project="shop", automation=ref, verdict="match") == 1


def test_pruning_never_lowers_a_counter(api):
    api.send(both())
    ReportCount.objects.update(day=time.time_ns() // DAY - 100)
    assert prune(30).daily_report_counts == 1
    assert value(scrape(api), "pilot_reports_total", kind="observations", outcome="accepted") == 2


def test_the_documented_alert_on_refusals_sees_the_very_first_burst(api):
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    [name] = re.findall(r"being refused \| `increase\((\w+)\[", manual)
    assert value(scrape(api), name) == 0
    api.post("observations/", [observed("current", status="")] * 3)
    assert value(scrape(api), name) == 3
