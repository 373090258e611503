"""The path from a report to a derived side, with a real engine in this process."""

import time
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta

import pytest

from pilot.core.actor import LOCAL
from pilot.durable import handlers
from pilot.durable.adapters.connections import Connection
from pilot.durable.adapters.posted import PostedAdapter
from pilot.durable.engine.engine import Engine
from pilot.durable.models import Execution
from pilot.durable.outcomes import UNFINISHED
from pilot.durable.services import cancel_execution, forget_runs
from pilot.durable.worker import journal, outbox, recovery
from pilot.durable.worker.deriving import derive
from pilot.runs.models import Run
from pilot.runs.retention.services import remove_runs
from tests.durable.fakes import System
from tests.support.reports import ago, observed, passed, run_ref

LIVE = System(snapshot={"status": "failed", "observed_at": ago(hours=1)})


class OnTheTestsThread:
    """Stands in for the database thread, because only the test's own thread sees the test's transaction."""

    def __init__(self):
        self.calls = []

    def ask(self, work, item):
        self.calls.append((work, item, answer := Future()))
        return answer.result()

    def serve(self):
        while self.calls:
            work, item, answer = self.calls.pop(0)
            try:
                answer.set_result(work([item])[0])
            except Exception as fault:
                answer.set_exception(fault)


@pytest.fixture(scope="module")
def database():
    return OnTheTestsThread()


@pytest.fixture(scope="module")
def engine(database):
    connections = {"posted": Connection(PostedAdapter(database.ask)), "live": Connection(LIVE)}
    with Engine.memory(connections=connections, journal=journal.DatabaseJournal(database.ask)) as running:
        yield running


@pytest.fixture
def settle(engine, database, finish_jobs, monkeypatch):
    """Does all that a worker would, until no workflow is under way."""
    monkeypatch.setattr(handlers, "_engine", engine)

    def run():
        finish_jobs()
        outbox.hand_over(engine)
        deadline = time.monotonic() + 60
        while "under_way" in engine.statuses([one.workflow_id for one in Execution.objects.all()]).values():
            assert time.monotonic() < deadline
            database.serve()
            time.sleep(0.005)

    yield run
    engine.forget_finished(datetime.now(UTC) + timedelta(days=1), limit=1000)


def reported(api, run="run-1", current=None, **report):
    api.send(passed("reported", run, **{"status": "completed", **report}), "events/")
    api.send(observed("current", run, attempt_count=1, **current or {}))


def durable(api, **more):
    api.configure({"shadow_source": "durable", **more})


def test_a_past_run_is_derived_when_the_source_is_switched_on(api, settle):
    reported(api, status="failed", failure_category="oom", current={"fields": {"rows": 3}, "claim_refs": ["c"]})
    durable(api)
    settle()
    run = api.run()
    assert (run["verdict"], run["shadow"]["origin"]) == ("mismatch", "derived")
    assert [difference["field"] for difference in run["differences"]] == ["status", "failure_category"]
    assert run["shadow"]["observed_at"] == run["current"]["observed_at"]
    execution = api.one("executions/", run=run["id"])
    assert (execution["state"], execution["started_by"], len(execution["trace"])) == ("completed", None, 8)
    assert (execution["comparison"]["derived_status"], execution["verdict"]) == ("failed", "mismatch")


def test_only_new_inputs_start_another_execution_and_its_side_wins(api, settle):
    api.send(current := observed("current", attempt_count=1))
    durable(api)
    settle()
    assert (api.run()["verdict"], api.one("executions/")["state"]) == ("missing_shadow", "blocked")
    verdicts = []
    for minutes, status in ((100, "completed"), (90, "failed"), (80, "completed"), (110, "failed")):
        api.send(passed("reported", status=status, observed_at=ago(minutes=minutes)), "events/")
        settle()
        verdicts.append(api.run()["verdict"])
    assert verdicts == ["match", "mismatch", "match", "match"]
    api.send(current)
    api.send(passed("heartbeat_started"), "events/")
    api.configure({"grace_seconds": 5})
    settle()
    assert Execution.objects.count() == 5


def test_a_shadow_is_derived_from_the_current_sides_events_alone(api, settle):
    api.send([observed("current", attempt_count=1)])
    api.send(passed("reported", status="completed"), "events/")
    api.send(passed("reported", side="shadow", status="failed"), "events/")
    durable(api)
    settle()
    api.send(passed("reported", side="shadow", status="timeout"), "events/")
    settle()
    assert (api.run()["verdict"], Execution.objects.count()) == ("match", 1)


def test_the_automations_own_words_for_statuses_are_used(api, settle):
    gates = {"review_result_refs": ["r"], "verifier_result_refs": ["v"]}
    reported(api, status="CHECKING", current={"status": "SUCCESS", **gates})
    durable(api, status_map={"checking": "verifying", "SUCCESS": "completed"})
    settle()
    assert api.run()["verdict"] == "match"


def test_a_posted_shadow_is_never_replaced(api, settle):
    reported(api)
    api.send(observed("shadow", status="failed"))
    durable(api)
    api.ok("POST", "executions/", {"kind": "run_shadow", **run_ref()})
    settle()
    assert (api.run()["shadow"]["origin"], Execution.objects.count()) == ("posted", 1)


def test_a_run_shadow_by_hand_does_not_hide_a_missing_posted_shadow(api, settle):
    reported(api)
    api.ok("POST", "executions/", {"kind": "run_shadow", **run_ref()})
    settle()
    assert (api.one("executions/")["state"], api.run()["verdict"]) == ("completed", "missing_shadow")


def test_a_live_connection_gives_the_current_side_of_a_run_that_only_its_runner_told_of(api, settle, sandbox):
    api.send(passed("reported", status="completed"), "events/")
    durable(api)
    for automation in ("billing", "unheard-of"):
        api.ok("POST", "executions/", {"kind": "run_shadow", "connection": "live", **run_ref(automation=automation)})
    settle()
    run = api.run()  # the only one: the other automation does not derive its shadow, so nothing came into being
    assert (run["verdict"], run["current"]["status"], run["current"]["origin"]) == ("mismatch", "failed", "derived")


def test_a_connection_that_only_the_server_calls_a_sandbox_touches_no_run(api, settle, monkeypatch):
    monkeypatch.setenv("PILOT_CONNECTIONS", '{"live": {"adapter": "a.B", "sandbox": true}}')
    api.send(passed("reported", status="completed"), "events/")
    api.ok("POST", "executions/", {"kind": "run_shadow", "connection": "live", **run_ref()})
    settle()
    run = Run.objects.get()
    assert (api.one("executions/")["state"], run.observations.count(), run.automation.is_sandbox) == (
        "completed",
        0,
        False,
    )


def test_a_crash_between_commit_and_enqueue_loses_nothing_and_runs_nothing_twice(api, settle, engine, monkeypatch):
    reported(api)
    durable(api)
    derive(Run.objects.values_list("pk", flat=True))  # a worker got this far, and died with the job still owed

    def enqueue_and_die(requests):
        Engine.enqueue(engine, requests)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(engine, "enqueue", enqueue_and_die)
        outbox.hand_over(engine)
    settle()
    run = Run.objects.get()
    assert (run.verdict, run.observations.count(), Execution.objects.count()) == ("match", 2, 1)


def test_a_backfill_waits_in_the_outbox_and_a_persons_execution_goes_first(api, engine, settle, monkeypatch):
    monkeypatch.setattr(outbox, "BATCH", 2)
    monkeypatch.setattr(outbox, "WINDOW", 2)
    for number in range(5):
        reported(api, f"run-{number}")
    durable(api)
    derive(Run.objects.exclude(ref="run-4").values_list("pk", flat=True))
    assert [outbox.hand_over(engine) for _ in range(2)] == [True, False]
    api.ok("POST", "executions/", {"kind": "run_shadow", **run_ref("run-4")})
    outbox.hand_over(engine)
    assert [one.handed_ns is not None for one in Execution.objects.order_by("pk")] == [True, True, False, False, True]

    api.configure({"shadow_source": "posted"})
    settle()  # makes room
    settle()
    assert Execution.objects.count() == 3


def test_an_execution_cancelled_before_it_began_files_nothing(api, settle, engine):
    reported(api)
    durable(api)
    derive(Run.objects.values_list("pk", flat=True))
    outbox.hand_over(engine)
    cancel_execution(LOCAL, Execution.objects.get())
    settle()
    assert (api.one("executions/")["state"], api.run()["shadow"]) == ("cancelled", None)


def test_an_execution_that_the_engine_has_lost_is_queued_again(api, settle, engine):
    reported(api)
    durable(api)
    derive(Run.objects.values_list("pk", flat=True))
    Execution.objects.update(handed_ns=1)  # as in a backup that was restored without the engine's file
    recovery.reconcile(engine)
    settle()
    assert api.run()["verdict"] == "match"


def test_a_workflow_that_breaks_shows_as_failed_and_can_be_retried(api, settle, engine, monkeypatch):
    reported(api)
    durable(api)
    with monkeypatch.context() as patch:
        patch.setattr(journal, "store_observations", None)
        settle()
    Execution.objects.update(handed_ns=1)
    recovery.reconcile(engine)
    broken = api.one("executions/")
    assert (broken["state"], broken["stop"]["step"]) == ("failed", "engine")
    api.ok("POST", f"executions/{broken['id']}/retry/")
    settle()
    assert api.run()["verdict"] == "match"


def test_a_pruned_run_takes_its_executions_and_history_with_it(api, settle, engine):
    reported(api, "old")
    reported(api, "kept")
    durable(api)
    settle()
    workflows = dict(Execution.objects.values_list("run_ref", "workflow_id"))
    old = Run.objects.get(ref="old")
    forget_runs([old.pk])
    remove_runs(old.automation_id, [old.pk])
    settle()
    assert [row["run_id"] for row in api.rows("executions/")] == ["kept"]
    assert list(engine.statuses(list(workflows.values()))) == [workflows["kept"]]


def test_deriving_a_batch_takes_the_same_few_queries_as_deriving_one_run(api, django_assert_max_num_queries):
    api.send([observed("current", f"run-{number}") for number in range(30)])
    durable(api)
    pks = list(Run.objects.values_list("pk", flat=True))
    with django_assert_max_num_queries(9):
        derive(pks)
    assert Execution.objects.filter(state__in=UNFINISHED).count() == 30
