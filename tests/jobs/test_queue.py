import contextlib
import time

import pytest

from pilot.core.times import HOUR
from pilot.jobs.kinds import JobKind
from pilot.jobs.models import Job
from pilot.jobs.registry import HANDLERS
from pilot.jobs.selectors import work_health
from pilot.jobs.services import enqueue, run_next
from pilot.storage.transactions import write_transaction

pytestmark = pytest.mark.django_db

JOB = JobKind("test.job")


@pytest.fixture
def handle(monkeypatch):
    return lambda handler: monkeypatch.setitem(HANDLERS, JOB.name, handler)


@pytest.fixture
def an_hour_passes(monkeypatch):
    clock = time.time_ns
    return lambda: monkeypatch.setattr(time, "time_ns", lambda: clock() + HOUR)


def test_a_job_is_lost_with_its_transaction():
    with pytest.raises(ZeroDivisionError), write_transaction():
        enqueue(JOB, {})
        raise ZeroDivisionError
    assert not Job.objects.exists()


def test_a_long_job_takes_turns_with_others(handle, finish_jobs):
    seen = []
    handle(lambda payload: seen.append(payload["n"]) or ({"n": payload["n"] + 1} if payload["n"] < 3 else None))
    enqueue(JOB, {"n": 1})
    enqueue(JOB, {"n": 9})
    finish_jobs()
    assert (seen, Job.objects.count()) == ([1, 9, 2, 3], 0)


def test_a_key_joins_requests_and_one_made_while_it_runs_is_not_lost(handle, finish_jobs):
    seen = []
    handle(lambda payload: seen.append(payload["n"]) or (enqueue(JOB, {"n": 3}, key="k") if len(seen) == 1 else None))
    enqueue(JOB, {"n": 1}, key="k")
    enqueue(JOB, {"n": 2}, key="k")
    finish_jobs()
    assert seen == [2, 3]


@pytest.mark.parametrize("fault", [ValueError, SystemExit], ids=["it fails", "its worker dies"])
def test_an_unfinished_job_runs_again_later(handle, an_hour_passes, fault):
    def fail(payload):
        raise fault

    handle(fail)
    enqueue(JOB, {})
    with contextlib.suppress(SystemExit):
        run_next()
    handle(lambda payload: None)
    assert not run_next()
    an_hour_passes()
    assert run_next()
    assert not Job.objects.exists()


def test_only_a_job_that_something_handles_counts_as_lag(handle, an_hour_passes):
    enqueue(JOB, {})
    an_hour_passes()
    assert not run_next()
    assert not work_health().is_lagging
    handle(lambda payload: None)
    assert work_health().is_lagging
