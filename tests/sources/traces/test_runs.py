"""Which run a step belongs to, what a refused span does, and how long spans are kept."""

import time

import pytest
from django.db.models import F

from pilot.core.times import DAY
from pilot.runs.models import ReportCount
from pilot.sources.models import StoredSpan
from pilot.sources.traces import limits
from pilot.upkeep.retention import prune
from tests.support.traces import send, span, steps_of


def refusal_of(run):
    assert (run["shadow"], run["verdict"]) == (None, "missing_shadow")
    [refusal] = run["refused"]
    return refusal["rule"]


def counts():
    return {(count.project_ref, count.outcome): count.n for count in ReportCount.objects.all()}


def test_a_resend_is_a_duplicate(api):
    run = span(run_id="run-1", side="shadow")
    for _ in range(2):
        send(api, span(under=run, step_id="load") | {"spanId": "ab" * 8}, run)
    assert (steps_of(api.run()["shadow"]), counts()) == (["load ok"], {("", "accepted"): 1, ("", "duplicate"): 1})


def test_a_run_id_on_the_resource_makes_only_the_outermost_span_a_run(api):
    run = span(under=span("scheduler")) | {"flags": 0x301}
    send(api, span("SELECT", under=run), span("s", under=run, step_id="load"), run, run_id="run-1", side="shadow")
    assert steps_of(api.run()["shadow"]) == ["load ok"]


def test_a_step_stays_with_a_run_that_overrides_its_resources_automation(api):
    run = span(run_id="run-1", automation_id="billing")
    send(api, span(under=run, step_id="load"), run, side="shadow", automation_id="other")
    assert steps_of(api.run(automation_id="billing")["shadow"]) == ["load ok"]


def test_a_step_waits_for_its_own_run_although_another_automation_has_its_run_id(api):
    later = span("reports", at=(200, 300))
    send(api, span(), span(under=later, at=(210, 220), step_id="draw"), side="shadow", run_id="run-1")
    assert steps_of(api.run()["shadow"]) == []
    send(api, later, side="shadow", run_id="run-1")
    assert steps_of(api.run(automation_id="reports")["shadow"]) == ["draw ok"]


def test_a_step_that_could_be_either_sides_leaves_neither_whole(api):
    current = span(run_id="run-1", side="current")
    shadow = span(trace=current["traceId"], run_id="run-1", side="shadow")
    partial = send(api, current, shadow, span(under=span("call", under=shadow), at=(1, 2), step_id="load"))
    assert (partial["rejectedSpans"], "ambiguous_step" in partial["errorMessage"]) == ("0", True)
    assert [refusal["rule"] for refusal in api.run()["refused"]] == ["ambiguous_step"] * 2


@pytest.mark.parametrize(
    ("change", "values", "field", "rule"),
    [
        ({}, {"fields.rows": [1]}, "pilot.fields", "not_a_scalar"),
        ({}, {"tags.region": "zq5marker west"}, "pilot.tags", "whitespace"),
        ({}, {"/service.version": "zq5marker beta"}, "service.version", "whitespace"),
        ({}, {f"fields.f{n}": n for n in range(300)}, "pilot.fields", "too_many"),
        ({"traceId": "q83vEjRWeJCrze8SNFZ4kA=="}, {}, "traceId", "invalid_id"),
        ({"endTimeUnixNano": str(2**64 - 1)}, {}, "endTimeUnixNano", "in_the_future"),
        ({"endTimeUnixNano": None}, {}, "endTimeUnixNano", "time_out_of_range"),
    ],
)
def test_a_refused_run_span_counts_as_a_refused_report(api, change, values, field, rule):
    send(api, span(run_id="run-1", side="current"))
    partial = send(api, span(**values, run_id="run-1", side="shadow") | change)
    assert (partial["rejectedSpans"], partial["errorMessage"].partition(":")[0]) == ("1", field)
    assert (refusal_of(api.run()), counts()["shop", rule]) == (rule, 1)
    assert "zq5marker" not in f"{partial}{list(StoredSpan.objects.values())}"


def test_a_run_that_cannot_be_named_is_counted_and_its_cause_is_told(api):
    partial = send(api, span("nightly billing", run_id="run-1"), span(run_id=""), side="shadow")
    assert "pilot.automation_id: must not contain white space" in partial["errorMessage"]
    assert (counts(), api.rows("runs/")) == ({("", "whitespace"): 1, ("", "required"): 1}, [])


def test_a_refused_step_takes_its_runs_result_away_until_it_is_mended(api):
    run = span(run_id="run-1", side="shadow")
    step = span(under=run, step_id="load", item="zq5marker@example.test")
    send(api, span(run_id="run-1", side="current"), run)

    assert send(api, step)["rejectedSpans"] == "1"
    assert refusal_of(api.run())
    assert "zq5marker" not in str(list(StoredSpan.objects.values()))

    send(api, span(under=run, step_id="load", item="eu") | {"spanId": step["spanId"]})
    assert (api.run()["verdict"], steps_of(api.run()["shadow"])) == ("match", ["load eu ok"])
    assert api.run()["refused"] == []


def test_a_token_reaches_only_the_runs_of_its_projects(api):
    run, outsider = span(run_id="run-1", side="shadow"), api.token("reporter", "other")
    send(api, span(under=run, step_id="early"), span(under=run, step_id=""), token=outsider, project_id="")
    send(api, run)
    send(api, span(under=run, step_id="late"), token=outsider, project_id="other")
    partial = send(api, span(under=run, step_id="bold"), span(run_id="run-2", side="shadow"), token=outsider)
    send(api, span(under=run, step_id="own"), token=api.token("reporter", "shop"), project_id="")

    assert (partial["rejectedSpans"], "project_not_allowed" in partial["errorMessage"]) == ("2", True)
    assert (len(api.rows("runs/")), steps_of(api.run()["shadow"])) == (1, ["own ok"])


def test_a_run_with_too_many_steps_is_refused(api):
    run = span(run_id="run-1", side="shadow")
    send(api, run, *(span(under=run, step_id="load", item=n) for n in range(1000)))
    assert len(api.run()["shadow"]["steps"]) == 1000
    assert "at most 1,000 steps" in send(api, span(under=run, step_id="load"))["errorMessage"]
    assert refusal_of(api.run()) == "too_many_steps"


@pytest.mark.parametrize("is_run_first", [True, False])
@pytest.mark.parametrize("is_one_trace", [True, False])
def test_a_trace_or_a_run_id_keeps_a_bounded_number_of_spans(api, monkeypatch, is_run_first, is_one_trace):
    monkeypatch.setattr(limits, "MAX_RELATED", 3)
    run = span(run_id="run-1")
    steps = [span(step_id="load", **{"under": run} if is_one_trace else {"run_id": "run-1"}) for _ in range(7)]
    for one in [run, *steps] if is_run_first else [*steps, run]:
        send(api, one, side="shadow")
    assert refusal_of(api.run()) == "too_many_spans"
    assert StoredSpan.objects.count() <= 5


def test_a_run_whose_steps_have_expired_is_not_whole_and_others_keep_theirs(api):
    late, timely, never = (span(run_id=name, side="shadow") for name in ("late", "timely", "never"))
    send(api, timely, *(span(under=run, step_id=name) for run in (late, timely, never) for name in "ab"))
    StoredSpan.objects.update(received_ns=F("received_ns") - 8 * DAY)

    limits.expire_waiting()
    assert StoredSpan.objects.filter(kind="step").count() == 2
    send(api, late, span(under=timely, at=(0, 101), step_id="c"))
    assert refusal_of(api.run("late")) == "steps_expired"
    assert steps_of(api.run("timely")["shadow"]) == ["a ok", "b ok", "c ok"]

    StoredSpan.objects.update(received_ns=F("received_ns") - 91 * DAY)
    limits.expire_waiting()
    assert not StoredSpan.objects.filter(trace_id=never["traceId"]).exists()


def test_a_senders_oldest_waiting_steps_make_room_and_no_others(api, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING", 2)
    anothers, *runs = (span(run_id=f"run-{n}", side="shadow") for n in range(8))
    send(api, span(under=anothers, step_id="load"), token=api.token("reporter", owner="another"))
    for run in runs:
        send(api, span(under=run, step_id="load"))
    assert StoredSpan.objects.count() == 1 + 2 + 2

    send(api, anothers, *runs[-3:])
    assert refusal_of(api.run("run-5")) == "steps_expired"
    assert [steps_of(api.run(f"run-{n}")["shadow"]) for n in (0, 6, 7)] == [["load ok"]] * 3


def test_retention_removes_spans_with_their_runs(api):
    long_ago = time.time_ns() - 400 * DAY
    old, new = span(since=long_ago, run_id="old", side="current"), span(run_id="new", side="current")
    send(api, old, new, *(span(under=run, since=long_ago, step_id="load") for run in (old, new)))

    assert [prune(100, project_ref="other").spans, prune(100, dry_run=True).spans, prune(100).spans] == [0, 2, 2]
    assert set(StoredSpan.objects.values_list("trace_id", flat=True)) == {new["traceId"]}
    assert [row["run_id"] for row in api.rows("runs/")] == ["new"]
