import copy
import subprocess
import sys
import threading

import pytest
from pydantic import ValidationError

import pilot.core
from pilot.core import (
    DurableRunSnapshot,
    InMemoryRunnerShadowRecorder,
    Observation,
    RunnerShadowEvent,
    RunnerShadowRecorder,
    UnsafeMetadataError,
)
from pilot.core.times import to_ns
from tests.support.reports import observed, passed, run_ref


def test_the_core_imports_without_django():
    code = "import sys, pilot.core; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_every_exported_name_is_in_the_manual(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/python.md").read_text()
    assert [name for name in pilot.core.__all__ if f"`{name}" not in manual] == []


def test_a_record_is_frozen():
    with pytest.raises(ValidationError):
        DurableRunSnapshot(run=run_ref(), status="completed").status = "failed"


@pytest.mark.parametrize(
    ("keys", "field", "rule"),
    [
        ({"status": "marker word"}, "status", "whitespace"),
        ({"side": "marker"}, "side", "unknown_value"),
        ({"attempt_count": "marker"}, "attempt_count", "not_an_integer"),
        ({"attempt_count": True}, "attempt_count", "not_an_integer"),
        ({"attempt_count": 1.5}, "attempt_count", "not_an_integer"),
        ({"observed_at": "2026-02-03T00:00:00+05:99"}, "observed_at", "invalid_time"),
        ({"attempt_count": 2**31}, "attempt_count", "out_of_range"),
        ({"observed_at": "marker"}, "observed_at", "invalid_time"),
        ({"observed_at": "2026-02-30T00:00:00Z"}, "observed_at", "invalid_time"),
        ({"observed_at": "2026-02-03T00:00:00"}, "observed_at", "no_offset"),
        ({"stderr": "marker"}, "stderr", "unknown_key"),
        ({"a marker sentence": 1}, None, "unknown_key"),
        ({"fields": {"rows": ["marker"]}}, "fields", "not_a_scalar"),
        ({"fields": {"a.marker": [1]}}, "fields", "not_a_scalar"),
        ({"fields": {"/srv/marker": 1}}, "fields", "absolute_path"),
        ({"fields": dict.fromkeys(map(str, range(101)), 1)}, "fields", "too_many"),
        ({"evidence_refs": ["fine", "ftp://marker"]}, "evidence_refs", "url"),
        ({"claim_refs": ["a"] * 1001}, "claim_refs", "too_many"),
        ({"steps": [{"status": "ok"}]}, "steps.0.step_id", "required"),
        ({"duration_ms": float("nan")}, "duration_ms", "out_of_range"),
    ],
)
def test_a_refusal_names_the_field_and_rule_and_not_the_value(keys, field, rule):
    with pytest.raises(UnsafeMetadataError) as caught:
        Observation.model_validate(observed("current") | keys)
    refusal = caught.value
    assert (refusal.field, refusal.rule) == (field, rule)
    assert "marker" not in f"{refusal} {refusal!r} {refusal.__context__} {refusal.__cause__}"


@pytest.mark.parametrize(("sent", "count"), [(None, 0), (2.0, 2)])
def test_an_attempt_count_may_be_null_or_have_a_point(sent, count):
    assert repr(Observation.model_validate(observed("current") | {"attempt_count": sent}).attempt_count) == str(count)


def test_go_encodings_are_ordinary_input():
    empty_run = {"project_id": "", "automation_id": "", "run_id": ""}
    event = RunnerShadowEvent(
        boundary="runner_claim_started",
        project_id="shop",
        run=empty_run,
        evidence_refs=None,
        observed_at="0001-01-01T00:00:00Z",
    )
    assert (event.run, event.evidence_refs, event.observed_at) == (None, (), None)
    with pytest.raises(UnsafeMetadataError, match="run: is required"):
        RunnerShadowEvent(boundary="runner_claimed", project_id="shop", run=empty_run)


def test_a_time_keeps_its_nanoseconds_through_offsets_copies_and_json():
    event = RunnerShadowEvent(**passed("claimed", observed_at="2026-06-10T10:00:00.000000007+02:00"))
    assert to_ns(copy.deepcopy(event).observed_at) % 1000 == 7
    assert '"2026-06-10T08:00:00.000000007Z"' in event.model_dump_json()


def test_a_snapshot_takes_a_projects_own_category_only_when_told():
    values = {"run": run_ref(), "status": "failed", "failure_category": "card_declined"}
    with pytest.raises(UnsafeMetadataError, match="failure_categories"):
        DurableRunSnapshot.model_validate(values)
    snapshot = DurableRunSnapshot.model_validate(values, context={"failure_categories": ["card_declined"]})
    assert snapshot.failure_category == "card_declined"


def test_the_recorder_keeps_every_event_of_every_thread_and_hands_out_copies():
    recorder, event = InMemoryRunnerShadowRecorder(), RunnerShadowEvent(**passed("claimed"))
    assert isinstance(recorder, RunnerShadowRecorder)
    threads = [
        threading.Thread(target=lambda: [recorder.record_runner_shadow_event(event) for _ in range(50)])
        for _ in range(4)
    ]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    recorder.events().clear()
    assert recorder.events() == [event] * 200


def test_the_recorder_checks_an_event_that_skipped_validation():
    unsafe = RunnerShadowEvent(**passed("claimed")).model_copy(update={"safe_summary": "at /srv/app"})
    recorder = InMemoryRunnerShadowRecorder()
    with pytest.raises(UnsafeMetadataError):
        recorder.record_runner_shadow_event(unsafe)
    assert recorder.events() == []


def test_a_record_with_endless_faults_is_refused_without_listing_them():
    steps = [{"step_id": "a", "status": "ok", **{f"k{n}": 1 for n in range(20)}}] * 1000
    with pytest.raises(UnsafeMetadataError, match="more than 10,000 faults"):
        Observation.model_validate(observed("current", steps=steps))
