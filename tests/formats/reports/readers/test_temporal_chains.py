import io
import json
import random
from base64 import b64encode
from collections import Counter

import pytest

from pilot.core.comparison.steps import folded_to_fit, step_outcomes
from pilot.core.errors import RefusedError
from pilot.formats import reports
from tests.formats.reports.reading import read

DONE = ("WorkflowExecutionCompleted", {})
GOES_ON = ("WorkflowExecutionContinuedAsNew", {})


def payloads(*values, encoding="json/plain"):
    def encoded(text):
        return b64encode(text.encode()).decode()

    return {"payloads": [{"metadata": {"encoding": encoded(encoding)}, "data": encoded(json.dumps(v))} for v in values]}


def history(*events, run="a", **start):
    start |= {"workflowId": "order-9", "workflowType": {"name": "Pay"}, "originalExecutionRunId": run}
    return {
        "events": [
            {
                "eventId": number,
                "eventTime": "2026-03-14T23:00:00.016Z",
                "eventType": kind,
                f"{kind[0].lower()}{kind[1:]}EventAttributes": attributes,
            }
            for number, (kind, attributes) in enumerate([("WorkflowExecutionStarted", start), *events], 1)
        ]
    }


def begun(name, given=None):
    return "ActivityTaskScheduled", {"activityType": {"name": name}, "input": given and payloads(given)}


def ended(number, how="Completed"):
    return f"ActivityTask{how}", {"scheduledEventId": number}


def one(document, **options):
    result = read(json.dumps(document), "saved.json", **options)
    assert (result.faults, len(result.records)) == ([], 1)
    return result.records[0]


def outline(record):
    return [(step["step_id"], step["status"], step.get("item", "")) for step in record.get("steps", ())]


FIRST = history(begun("reserve"), ended(2), GOES_ON)
MIDDLE = history(begun("pay"), ended(2), GOES_ON, run="b", continuedExecutionRunId="a", firstExecutionRunId="a")
LAST = history(begun("mail"), ended(2), DONE, run="c", continuedExecutionRunId="b", firstExecutionRunId="a")


@pytest.mark.parametrize("parts", [(FIRST, MIDDLE, LAST), (LAST, FIRST, MIDDLE), (FIRST, LAST, MIDDLE, FIRST)])
def test_a_chain_is_one_run_in_any_order_of_files_or_within_one(parts):
    options, saved = reports.parse_options(side="shadow", project="shop"), reports.SavedParts()
    files = [reports.ReportFile(io.BytesIO(json.dumps(part).encode()), "part.json") for part in parts]
    for file in files:
        reports.look_ahead(file, options, saved)

    [row] = [row for file in files for row in reports.Reader(file, options, saved).rows()]

    for record in (row.content, one(parts)):
        assert (record["status"], record["run"]["trace_id"]) == ("completed", "a")
        assert [step["step_id"] for step in record["steps"]] == ["reserve", "pay", "mail"]


def test_a_missing_part_rejects_the_run_and_says_how_to_fetch_it():
    result = read(json.dumps([FIRST, LAST]), "saved.json")

    assert result.records == []
    assert "temporal workflow show --workflow-id order-9 --run-id b --output json" in result.rejections[0].message


def test_parts_that_name_each_other_are_rejected():
    parts = [history(GOES_ON, run=run, continuedExecutionRunId=other) for run, other in ("ab", "ba")]

    assert read(json.dumps([*parts, LAST]), "saved.json").faults == [(1, None, "partial_history")]


def test_a_first_part_alone_is_no_success_and_says_so():
    result = read(json.dumps(FIRST), "saved.json")

    assert (result.column("status"), "continued as new" in result.notes) == (["continued_as_new"], True)


def test_a_retry_counts_as_an_attempt_across_a_continuation():
    failed = history(("WorkflowExecutionFailed", {}))
    retry = history(GOES_ON, run="b", continuedExecutionRunId="a", initiator="Retry", attempt=2)

    assert one([failed, retry, LAST])["attempt_count"] == 2


def test_a_chain_goes_through_a_reset():
    reset = history(("WorkflowTaskFailed", {"cause": "ResetWorkflow", "newRunId": "b"}), GOES_ON, run="old")

    assert one([reset, history(DONE, run="c", continuedExecutionRunId="b")])["status"] == "completed"


def test_a_crons_runs_are_separate_and_scheduled_for_the_end_of_their_wait():
    cron = {"cronSchedule": "0 2 * * *", "initiator": "CONTINUE_AS_NEW_INITIATOR_CRON_SCHEDULE"}
    failed = history(("WorkflowExecutionFailed", {}), firstWorkflowTaskBackoff="10801s", **cron)
    later = history(DONE, run="b", continuedExecutionRunId="a", firstWorkflowTaskBackoff="97200s", **cron)

    result = read(json.dumps([failed, later]), "saved.json", run_id="{scheduled:%dT%H%M%S}")

    assert sorted(result.run_ids) == ["15T020000", "16T020000"]


def test_a_backfilled_run_keeps_its_schedules_time():
    fields = {"indexedFields": {"TemporalScheduledStartTime": payloads("2026-01-02T23:30:00Z")["payloads"][0]}}
    saved = history(DONE, searchAttributes=fields)

    assert one(saved, run_id="{scheduled:%F}", timezone="Europe/Berlin")["run"]["run_id"] == "2026-01-03"
    assert one(saved, run_id="{scheduled}")["run"]["run_id"] == "2026-01-02T23:30:00"


@pytest.mark.parametrize("wrap", [payloads, lambda value: [value], lambda value: {"payloads": [value]}])
def test_only_what_is_picked_of_a_result_is_kept(wrap):
    result = wrap({"totals": {"rows": 0}, "zone": "North East", "owner": "zq-private"})
    picks = {"field": ["rows=totals.rows", "gone=absent"], "tag": ["region=zone"]}

    record = one(history((DONE[0], {"result": result})), **picks)

    assert (record["fields"], record["tags"]) == ({"rows": 0}, {"region": "North_East"})
    assert "zq-private" not in json.dumps(record)


@pytest.mark.parametrize(
    ("result", "rule"),
    [
        (payloads({"rows": 1}, encoding="binary/encrypted"), "unreadable_payload"),
        ({"payloads": [{"metadata": {"encoding": "anNvbi9wbGFpbg=="}, "data": "zq!"}]}, "unreadable_payload"),
        (payloads({"rows": ["zq"]}), "not_a_scalar"),
    ],
)
def test_a_result_that_gives_no_value_refuses_the_field(result, rule):
    found = read(json.dumps(history((DONE[0], {"result": result}))), "saved.json", field=["rows=rows"])

    assert (found.records, found.faults) == ([], [(1, "fields.rows", rule)])
    assert "zq" not in str(found.rejections[0])


def test_a_pick_needs_a_name_a_path_and_a_history():
    for typed in (["rows"], ["=rows"], ["rows=a b"], ["rows=a", "rows=b"]):
        with pytest.raises(RefusedError, match="--field"):
            reports.parse_options(field=typed)
    with pytest.raises(reports.UnreadableError, match="--map"):
        read("run_id,status\na,ok\n", field=["rows=rows"])


@pytest.mark.parametrize(("how", "status"), [("Completed", "ok"), ("Failed", "failed"), ("Terminated", "failed")])
def test_a_child_workflow_is_a_step(how, status):
    child = ("StartChildWorkflowExecutionInitiated", {"workflowType": {"name": "Ship"}})

    record = one(history(child, (f"ChildWorkflowExecution{how}", {"initiatedEventId": "2"}), DONE))

    assert outline(record) == [("Ship", status, "")]


def test_local_activities_of_each_sdk_are_steps_after_their_retries():
    def marker(name, failure=None, **details):
        details = {key: payloads(value) for key, value in details.items()}
        return "MarkerRecorded", {"markerName": name, "details": details, "failure": failure}

    record = one(
        history(
            marker("LocalActivity", {}, data={"ActivityType": "go", "Backoff": 10**10}),
            marker("LocalActivity", data={"ActivityType": "go", "Backoff": 0}),
            marker("LocalActivity", {}, type="java", meta={"backoff": -1}),
            marker("core_local_activity", data={"activity_type": "core", "backoff": None}),
            marker("SideEffect", data={"activity_type": "no step"}),
        )
    )

    assert outline(record) == [("go", "ok", ""), ("java", "failed", ""), ("core", "ok", "")]


@pytest.mark.parametrize(
    ("events", "items"),
    [
        ([begun("s", "n"), begun("s", "m"), ended(2, "Failed"), ended(3)], ["1", "2"]),
        ([begun("s", "n"), begun("s", "n"), ended(3, "Failed"), ended(2)], ["1", "2"]),
        ([begun("s", "n"), begun("s", "m"), ended(2, "Failed"), ended(3), begun("s", "n"), ended(6)], ["1", "2", "1"]),
        ([begun("s", "n"), ended(2, "Failed"), begun("s", "m"), ended(4)], ["1", "2"]),
        ([begun("s", "n"), ended(2, "Failed"), begun("s", "n"), ended(4)], ["", ""]),
        ([begun("s", "n"), ended(2), begun("s", "m"), ended(4)], ["", ""]),
    ],
)
def test_only_the_same_work_done_again_can_mend_a_failure(events, items):
    assert [item for _, _, item in outline(one(history(*events, DONE)))] == items


def test_a_fan_out_of_thousands_keeps_its_counts_and_its_one_failure():
    ends = [ended(2 + n, "Failed" if n == 1500 else "Completed") for n in range(3000)]

    record = one(history(*(begun("load", f"r{n}") for n in range(3000)), *ends, DONE))

    assert step_outcomes(record) == {"load": ("failed", "", 2999, {"failed": 1, "ok": 2999})}


@pytest.mark.parametrize("seed", range(8))
def test_folding_changes_no_outcome(seed):
    draw = random.Random(seed)
    steps = [
        {"step_id": f"s{size}", "status": draw.choice(["ok", "ok", "failed", "skipped"])}
        | ({"item": str(draw.randrange(size))} if size > 1 else {})
        for size in draw.choices([1, 2, 50, 5000], k=1200)
    ]

    folded = folded_to_fit(steps)

    assert step_outcomes({"steps": folded}) == step_outcomes({"steps": steps})
    assert max(Counter(step["step_id"] for step in folded).values()) <= 3
