import json

import pytest
from django.db import connection

from pilot.access.models import Project
from pilot.runs.models import ReportCount, Run, StoredEvent
from pilot.storage import bulk
from tests.support.reports import ago, both, observed, passed, run_ref, step


def test_a_pair_is_judged_as_soon_as_it_is_accepted(api):
    answer = api.send(both(shadow={"status": "failed", "fields": {"rows": 2}}), role="reporter")
    run = api.run()
    assert answer == {"accepted": 2, "duplicates": 0, "errors": []}
    assert run["verdict"] == "mismatch"
    assert [list(difference.values())[:5] for difference in run["differences"]] == [
        ["status", None, "completed", "failed", None],
        ["fields", "rows", None, 2, None],
    ]


def test_the_judged_observation_comes_back_with_its_defaults_filled_in(api):
    api.send(observed("current", observed_at=None, steps=[{"activity": "load", "status": "ok"}]))
    run = api.run()
    current = run["current"]
    assert (current["workflow"], current["attempt_count"], current["claim_refs"]) == ("billing", 0, [])
    assert (current["steps"][0]["step_id"], current["observed_at"], run["shadow"]) == ("load", run["time"], None)


def test_json_lines_are_taken_and_a_broken_line_costs_only_itself(api):
    lines = [json.dumps(record).encode() for record in both()]
    body = b"\xef\xbb\xbf" + lines[0] + b"\r\n{broken\r\n\r\n" + lines[1]
    answer = api.ok("POST", "observations/", body, content_type="application/x-ndjson")
    assert (answer["accepted"], [(e["index"], e["rule"]) for e in answer["errors"]]) == (2, [(1, "invalid_json")])


def test_the_side_may_be_given_for_the_whole_request(api):
    sideless = {key: value for key, value in observed("").items() if key != "side"}
    answer = api.ok("POST", "observations/?side=shadow", [sideless, observed("current")])
    assert [error["rule"] for error in answer["errors"]] == ["side_conflict"]
    assert api.run()["verdict"] == "missing_current"
    assert api.post("observations/", sideless).json()["errors"][0]["field"] == "side"


def test_a_resent_record_with_no_time_does_not_overtake_a_later_one(api):
    running, completed = (observed("current", status=status, observed_at=None) for status in ("running", "completed"))
    api.send(running)
    api.send(completed)
    assert api.send(running)["duplicates"] == 1
    assert api.run()["current"]["status"] == "completed"


def test_a_duplicate_is_found_whatever_its_spelling(api):
    first = observed("current", fields={"a": 1, "b": 2}, observed_at="2026-06-10T08:00:00Z")
    again = first | {"fields": {"b": 2, "a": 1}, "observed_at": "2026-06-10T10:00:00.000+02:00", "claim_refs": None}
    assert api.send([first, again]) == {"accepted": 1, "duplicates": 1, "errors": []}


def test_a_number_keeps_every_digit(api):
    body = json.dumps(both(fields={"n": "A"}, shadow={"fields": {"n": "B"}}))
    api.send(body.replace('"A"', "0.10000000000000000001").replace('"B"', "0.1").encode())
    assert api.run()["verdict"] == "mismatch"


def test_a_refused_record_creates_no_project_and_is_counted_by_known_project_and_rule(api):
    api.send(observed("current"))
    unsafe = [observed("shadow", "new", project, safe_summary="at /srv/app") for project in ("shop", "shop", "unknown")]
    assert api.post("observations/", unsafe, role="reporter").status_code == 400
    assert (Project.objects.count(), Run.objects.count(), api.run("new")["shadow"]) == (1, 2, None)
    counted = ReportCount.objects.filter(sender="reporter-bot").values_list("project_ref", "outcome", "n")
    assert set(counted) == {("shop", "absolute_path", 2), ("", "absolute_path", 1)}


def test_a_steps_failure_category_must_be_listed_too(api):
    api.send(observed("current"))
    record = observed("shadow", steps=[step("a"), step("b", "failed", failure_category="no_stock")])
    assert api.post("observations/", record).json()["errors"][0]["field"] == "steps.1.failure_category"
    api.ok("PATCH", f"projects/{api.one('projects/')['id']}/", {"failure_categories": ["no_stock"]})
    assert api.send(record)["accepted"] == 1


def test_a_time_may_be_up_to_a_day_ahead(api):
    answer = api.ok("POST", "events/", [passed("claimed", observed_at=ago(hours=-hours)) for hours in (23, 25)])
    assert [(error["index"], error["rule"]) for error in answer["errors"]] == [(1, "in_the_future")]


def test_a_limited_token_loses_only_the_records_of_other_projects(api):
    records = [observed("current"), observed("current", project="other")]
    answer = api.ok("POST", "observations/", records, token=api.token("reporter", "shop"))
    assert (answer["accepted"], answer["errors"][0]["rule"]) == (1, "project_not_allowed")
    assert [row["project_id"] for row in api.rows("projects/")] == ["shop"]


def test_a_request_longer_than_one_transaction_keeps_its_indexes(api):
    records = [record for n in range(300) for record in both(f"run-{n}")]
    answer = api.ok("POST", "observations/", [None, *records, None])
    assert (answer["accepted"], [error["index"] for error in answer["errors"]]) == (600, [0, 601])
    assert Run.objects.filter(verdict="match").count() == 300


def test_an_event_with_no_run_belongs_to_its_project(api):
    event = {"boundary": "runner_claim_started", "project_id": "shop", "observed_at": ago(hours=1)}
    assert [api.send(event, "events/")["duplicates"] for _ in range(2)] == [0, 1]
    assert (StoredEvent.objects.get().project.ref, Run.objects.count()) == ("shop", 0)


def test_anomalies_are_found_across_requests(api):
    api.send(passed("reported"), "events/")
    assert [anomaly["kind"] for anomaly in api.run()["anomalies"]] == ["unclaimed_report"]
    assert len(api.rows("runs/", flag="anomaly")) == 1
    api.send(passed("claimed", observed_at=ago(hours=3)), "events/")
    assert (api.run()["anomalies"], api.rows("runs/", flag="anomaly")) == ([], [])


def test_a_claim_with_no_report_stalls_after_max_run_hours(api):
    api.send(passed("claimed", observed_at=ago(hours=5)), "events/")
    assert api.run()["anomalies"] == []
    api.configure({"policy": {"max_run_hours": 4}})
    assert [anomaly["kind"] for anomaly in api.run()["anomalies"]] == ["stalled"]
    assert len(api.rows("runs/", flag="anomaly")) == 1


def test_a_shadow_comparison_is_shown_and_never_judged(api):
    api.send({"run": run_ref(), "fields": {"status": "failed"}}, "shadow-comparisons/")
    api.send(both())
    run = api.run()
    assert (run["verdict"], run["shadow_comparisons"][0]["fields"]) == ("match", {"status": "failed"})


@pytest.mark.parametrize(
    ("body", "status", "rule"),
    [
        (b"", 400, "invalid_json"),
        (b'"\xff"', 400, "invalid_encoding"),
        (b"[" * 50_000, 400, "too_deep"),
        (b"[" + b"0," * 10_000 + b"0]", 413, "too_many_records"),
        (b" " * (16 * 2**20 + 1), 413, "body_too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_body_is_refused_by_rule(api, body, status, rule):
    answer = api.post("events/", body)
    assert (answer.status_code, answer.json()["errors"][0]["rule"]) == (status, rule)
    assert ReportCount.objects.get().outcome == rule


def test_json_lines_sent_as_json_are_told_how_to_say_so(api):
    body = "\n".join(map(json.dumps, both())).encode()
    assert "application/x-ndjson" in api.post("observations/", body).json()["errors"][0]["message"]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="needs PostgreSQL")
def test_single_reports_reuse_their_plans_and_leave_other_queries_as_they_were(api):
    def prepared():
        return {statement for (statement,) in bulk.select("SELECT statement FROM pg_prepared_statements")}

    for n in range(4):
        for side in both(f"run-{n}"):
            api.send(side)
    after_the_reports = prepared()
    assert any("INSERT INTO runs_observation" in statement for statement in after_the_reports)
    assert [[run["verdict"] for run in api.rows("runs/")] for _ in range(4)] == [["match"] * 4] * 4
    assert prepared() == after_the_reports
