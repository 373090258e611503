import logging
import threading

import pytest

from pilot.client import Client, Stats
from pilot.core.ports import RunnerShadowRecorder, ShadowComparisonWriter
from pilot.core.records import DurableRunSnapshot, RunnerShadowEvent, SafeAutomationRunRef
from pilot.core.times import parse_time
from tests.client.stand_in import HANG

RUN = {"project_id": "shop", "automation_id": "invoices", "run_id": "r1"}
UNSAFE = "https://wiki.example/zq-page"


def observation(**keys):
    return {"run": RUN, "status": "completed", **keys}


def test_it_is_a_recorder_and_a_comparison_writer(pilot, stand_in):
    assert isinstance(pilot, RunnerShadowRecorder)
    assert isinstance(pilot, ShadowComparisonWriter)
    ref = SafeAutomationRunRef(**RUN)
    pilot.record_runner_shadow_event(RunnerShadowEvent(boundary="runner_claimed", run=ref))
    pilot.record_observation(DurableRunSnapshot(run=ref, status="done"))
    pilot.write_shadow_comparison(ref, {"stage": "review"})

    assert pilot.flush()
    assert [event["boundary"] for event in stand_in.records("events")] == ["runner_claimed"]
    assert [(o["side"], o["status"]) for o in stand_in.records()] == [("current", "done")]
    assert stand_in.records("shadow-comparisons") == [{"run": RUN, "fields": {"stage": "review"}}]
    assert stand_in.requests[0][1]["Authorization"] == "Bearer a-token"
    assert pilot.stats() == Stats(sent=3, queued=0, dropped={})


def test_records_are_sent_without_being_asked(pilot, stand_in):
    pilot.record_observation(observation())
    assert stand_in.was_called.wait(30)


def test_records_from_many_threads_arrive_once_each_in_bounded_batches(pilot, stand_in):
    def report(first):
        for number in range(first, first + 300):
            pilot.record_observation(observation(attempt_count=number))

    threads = [threading.Thread(target=report, args=(first,)) for first in range(0, 1200, 300)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert pilot.flush(30)
    assert sorted(o.get("attempt_count", 0) for o in stand_in.records()) == list(range(1200))
    assert 1 < max(len(body.splitlines()) for _, _, body in stand_in.requests) <= 500


def test_a_record_is_stamped_and_copied_when_it_is_made(pilot, stand_in):
    fields = {"rows": 1}
    pilot.record_observation(observation(fields=fields))
    fields["rows"] = 2
    pilot.record_observation(observation(fields=fields))
    pilot.record_observation(observation(observed_at="2026-06-10T10:00:00.000000001+02:00"))

    pilot.flush()
    first, second, given = stand_in.records()
    assert (first["fields"], second["fields"]) == ({"rows": 1}, {"rows": 2})
    assert parse_time(first["observed_at"]) < parse_time(second["observed_at"])
    assert given["observed_at"] == "2026-06-10T08:00:00.000000001Z"


def test_an_unsafe_value_never_leaves_and_is_logged_once_by_rule(pilot, stand_in, caplog):
    smuggled = SafeAutomationRunRef.model_construct(**{**RUN, "trace_id": UNSAFE})
    pilot.record_observation(observation(input_ref=UNSAFE))
    pilot.record_observation(observation(run=smuggled))
    pilot.record_runner_shadow_event(RunnerShadowEvent.model_construct(boundary="runner_claimed", run=smuggled))
    pilot.record_observation(observation())

    pilot.flush()
    assert pilot.stats() == Stats(sent=1, queued=0, dropped={"url": 3})
    assert not any(b"zq-page" in body for _, _, body in stand_in.requests)
    assert len(caplog.records) == 1
    assert "input_ref" in caplog.text
    assert "zq-page" not in caplog.text


@pytest.mark.parametrize("junk", [None, 7, "text", [1], {1: 2}, {"steps": 5}, {"run": object()}, object()])
def test_junk_is_counted_and_does_not_raise(pilot, junk):
    pilot.record_observation(junk)
    pilot.record_runner_shadow_event(junk)
    pilot.write_shadow_comparison(junk, junk)
    assert sum(pilot.stats().dropped.values()) == 3


def test_a_log_handler_that_raises_does_not_reach_the_runner(pilot, monkeypatch):
    monkeypatch.setattr(logging.getLogger("pilot.client"), "filters", [lambda record: 1 / 0])
    pilot.record_observation(observation(status=UNSAFE))
    assert pilot.stats().dropped == {"url": 1}


def test_without_an_address_it_does_nothing_and_says_so(monkeypatch, caplog):
    monkeypatch.delenv("PILOT_URL", raising=False)
    client = Client()
    client.record_observation(observation())
    assert client.stats().dropped == {"not_configured": 1}
    assert "PILOT_URL" in caplog.text


def test_the_same_batch_is_sent_again_until_it_is_taken(pilot, stand_in):
    stand_in.script = [(503, {}), (429, {}, {"Retry-After": "1"}), (502, "Bad Gateway")]
    pilot.record_observation(observation())

    assert pilot.flush(30)
    assert len(stand_in.requests) == 4
    assert len({body for _, _, body in stand_in.requests}) == 1
    assert pilot.stats() == Stats(sent=1, queued=0, dropped={})


def test_a_request_that_hangs_is_given_up_and_sent_again(stand_in):
    stand_in.script = [HANG]
    with Client(stand_in.url, "a-token", timeout=0.2) as client:
        client.record_observation(observation())
        assert client.flush(30)
        assert client.stats().sent == 1


def test_a_batch_that_keeps_crashing_the_server_is_kept_and_does_not_block_later_ones(pilot, stand_in):
    stand_in.script = [(500, {})] * 8
    for _ in range(2):
        pilot.record_observation(observation())
        assert not pilot.flush(30)
    assert pilot.stats() == Stats(sent=1, queued=1, dropped={})


def test_with_no_spool_such_a_batch_is_dropped(no_spool, pilot, stand_in):
    stand_in.script = [(500, {})] * 8
    for _ in range(2):
        pilot.record_observation(observation())
        assert pilot.flush(30)
    assert pilot.stats() == Stats(sent=1, queued=0, dropped={"server_error": 1})


REFUSED = {"index": 0, "field": "failure_category", "rule": "unknown_failure_category", "message": "must be listed"}


@pytest.mark.parametrize(
    ("answer", "rule"),
    [
        ((413, "Too large"), "too_large"),
        ((400, {"accepted": 0, "duplicates": 0, "errors": [REFUSED], "newer": 1}), "unknown_failure_category"),
    ],
)
def test_a_refusal_is_counted_and_not_sent_again(pilot, stand_in, answer, rule):
    stand_in.script = [answer]
    pilot.record_observation(observation())

    assert pilot.flush()
    assert pilot.stats() == Stats(sent=0, queued=0, dropped={rule: 1})
    assert len(stand_in.requests) == 1


@pytest.mark.parametrize(
    ("answer", "rule"),
    [
        ((401, {"errors": []}), "unauthorized"),
        ((403, {"errors": []}), "forbidden"),
        ((200, "a sign-in page"), "unexpected_answer"),
        ((200, {"accepted": 0, "duplicates": 0, "errors": []}), "unexpected_answer"),
        ((302, {}, {"Location": "/elsewhere"}), "unexpected_answer"),
    ],
)
def test_a_wrong_token_or_address_is_logged_and_loses_nothing(pilot, stand_in, caplog, answer, rule):
    stand_in.script = [answer] * 100
    pilot.record_observation(observation())
    assert not pilot.flush(30)
    assert rule in caplog.text

    stand_in.script = []
    assert pilot.flush(30) or pilot.flush(30)  # the first may hear of a try that was under way
    assert pilot.stats() == Stats(sent=1, queued=0, dropped={})


def test_an_unsafe_summary_or_tag_is_left_out_and_the_rest_is_sent(pilot, stand_in):
    steps = [{"step_id": "load", "status": "ok", "safe_summary": UNSAFE}]
    tags = {"region": "eu", "shard": 7, "page": UNSAFE, "plan": None}
    pilot.record_observation(observation(safe_summary=UNSAFE, steps=steps, tags=tags, fields={"rows": 1}))

    assert pilot.flush()
    [sent] = stand_in.records()
    assert (sent["tags"], sent["fields"], len(sent["steps"])) == ({"region": "eu", "shard": "7"}, {"rows": 1}, 1)
    assert b"zq-page" not in stand_in.requests[0][2]
    assert pilot.stats() == Stats(sent=1, queued=0, dropped={}, left_out={"url": 3})


def test_with_no_spool_and_no_server_the_queue_is_bounded_and_every_record_is_accounted_for(no_spool, down_url):
    client = Client(down_url, "a-token", max_queue_bytes=10_000, exit_timeout=0)
    for _ in range(500):
        client.record_observation(observation())
    queued = client.stats().queued

    assert 0 < queued < 100
    assert not client.flush(0.01)
    client.close()
    assert client.stats() == Stats(0, 0, {"queue_full": 500 - queued, "unsent_at_close": queued})
