import json
import re

import pytest

from pilot.formats.reports import UnreadableError
from tests.formats.reports.reading import read

PRIVATE = {"identity": "zq-host", "input": {"payloads": [{"data": "zq-data"}]}, "failure": {"message": "zq-text"}}


def started(**more):
    return "WorkflowExecutionStarted", {"workflowType": {"name": "Refund"}, "attempt": 2, **more}


def scheduled(name):
    return "ActivityTaskScheduled", {"activityType": {"name": name}}


def history(*events, is_new_spelling=False):
    """Event N happens N seconds after 23:00."""
    return {
        "events": [
            {
                "eventId": str(number) if is_new_spelling else number,
                "eventTime": f"2026-03-14T23:00:{number:02}Z",
                "eventType": "EVENT_TYPE" + re.sub("([A-Z])", r"_\1", kind).upper() if is_new_spelling else kind,
                f"{kind[0].lower()}{kind[1:]}EventAttributes": attributes | PRIVATE,
            }
            for number, (kind, attributes) in enumerate(events, 1)
        ]
    }


def read_history(document, name="refund-7.json", **options):
    return read(document if isinstance(document, str) else json.dumps(document), name, **{"automation": "", **options})


@pytest.mark.parametrize("is_new_spelling", [False, True])
def test_finished_activities_become_steps_in_the_order_they_ended(is_new_spelling):
    events = [
        started(workflowId="order-9", originalExecutionRunId="run-1"),
        *map(scheduled, ("look up", "pay", "mail", "archive", "never ends")),
        ("ActivityTaskFailed", {"scheduledEventId": "3"}),
        ("SomethingNew", {"scheduledEventId": "6"}),
        ("ActivityTaskCompleted", {"scheduledEventId": 2}),
        ("ActivityTaskTimedOut", {"scheduledEventId": "4"}),
        ("ActivityTaskCanceled", {"scheduledEventId": "5"}),
        ("WorkflowExecutionFailed", {}),
    ]
    result = read_history(history(*events, is_new_spelling=is_new_spelling))

    (record,) = result.records
    assert [(step["step_id"], step["status"], step["duration_ms"]) for step in record.pop("steps")] == [
        ("pay", "failed", 4000),
        ("look up", "ok", 7000),
        ("mail", "failed", 6000),
        ("archive", "skipped", 6000),
    ]
    assert record == {
        "run": {"project_id": "shop", "automation_id": "Refund", "run_id": "order-9", "trace_id": "run-1"},
        "side": "current",
        "workflow": "Refund",
        "status": "failed",
        "attempt_count": 2,
        "observed_at": "2026-03-14T23:00:12Z",
        "duration_ms": 11000,
    }
    assert result.notes == ""


@pytest.mark.parametrize(
    ("last", "status"),
    [
        ("WorkflowExecutionCompleted", "completed"),
        ("WorkflowExecutionTimedOut", "timeout"),
        ("WorkflowExecutionCanceled", "cancelled"),
        ("WorkflowExecutionTerminated", "terminated"),
        ("WorkflowExecutionContinuedAsNew", "continued_as_new"),
        ("WorkflowExecutionCancelRequested", "running"),
        ("ChildWorkflowExecutionStarted", "running"),
    ],
)
def test_the_closing_event_gives_the_status(last, status):
    assert read_history(history(started(), (last, {}))).column("status") == [status]


def test_the_files_name_and_the_options_fill_in():
    (record,) = read_history(history(started()), "saved/refund.7.json", automation="refunds").records
    assert record["run"] == {"project_id": "shop", "automation_id": "refunds", "run_id": "refund.7"}
    assert record["workflow"] == "Refund"


def test_a_template_can_pair_a_scheduled_workflow_by_its_start():
    result = read_history(history(started()), run_id="{workflow}-{start_date}", timezone="Europe/Berlin")
    assert result.run_ids == ["Refund-2026-03-15"]


def test_wrapped_bare_and_joined_histories_are_read():
    one, two = history(started(workflowId="one")), history(started(workflowId="two"))
    for document in ([one, two], one["events"] + two["events"], f"{json.dumps({'history': one})}\n{json.dumps(two)}"):
        assert read_history(document).run_ids == ["one", "two"]


def test_a_files_name_stands_for_one_history_only():
    result = read_history([history(started())] * 2)
    assert (result.run_ids, result.faults) == (["refund-7"], [(1, "run_id", "required")])


@pytest.mark.parametrize(
    "events", [[scheduled("pay")], [started(), ("ActivityTaskCompleted", {"scheduledEventId": "9"})]]
)
def test_part_of_a_history_is_not_taken_for_the_whole(events):
    assert [rule for _, _, rule in read_history(history(*events)).faults] == ["partial_history"]


@pytest.mark.parametrize("document", [{"run_id": "a"}, [], {"events": 5}, {**history(started()), "nextPageToken": "x"}])
def test_what_is_no_whole_history_is_unreadable(document):
    with pytest.raises(UnreadableError, match="history"):
        read_history(document, format="temporal")


@pytest.mark.parametrize("is_bare", [False, True])
def test_histories_that_are_newest_first_are_read_alike(is_bare):
    ended = [scheduled("pay"), ("ActivityTaskCompleted", {"scheduledEventId": 2}), ("WorkflowExecutionCompleted", {})]
    histories = [history(started(workflowId="a"), ended[-1]), history(started(workflowId="b"), *ended)]
    reversed_events = [each["events"][::-1] for each in histories]
    text = "\n".join(json.dumps(part if is_bare else {"events": part}) for part in reversed_events)
    assert read_history(text).column("status") == ["completed", "completed"]
    assert read_history(text).records == read_history(histories).records


def test_a_history_with_its_attributes_elsewhere_is_refused_and_not_named_after_its_file():
    document = history(started(workflowId="a"), ("WorkflowExecutionCompleted", {}))
    document["events"][0]["details"] = document["events"][0].pop("workflowExecutionStartedEventAttributes")
    result = read_history(document, automation="refund")
    assert (result.records, result.faults) == ([], [(1, None, "not_a_history")])
