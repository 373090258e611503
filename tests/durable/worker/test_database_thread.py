import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import OperationalError

from pilot.durable.adapters.faults import StoreBusyError
from pilot.durable.worker.database_thread import DatabaseThread
from tests.support.site import wait_for

pytestmark = pytest.mark.django_db


def test_what_waits_together_is_one_batch_and_a_bad_item_costs_only_itself():
    busy, free, batches = threading.Event(), threading.Event(), []

    def invert(numbers):
        batches.append(set(numbers))
        return [1 / number for number in numbers]

    with closing(DatabaseThread()) as database, ThreadPoolExecutor(4) as pool:
        pool.submit(database.ask, lambda _: [busy.set() or free.wait(60)], None)
        busy.wait(60)
        answers = [pool.submit(database.ask, invert, number) for number in (0, 2, 4)]
        wait_for(lambda: database._calls.qsize() == 3)
        free.set()
    assert batches[0] == {0, 2, 4}
    assert isinstance(answers[0].exception(), ZeroDivisionError)
    assert [answer.result() for answer in answers[1:]] == [0.5, 0.25]


def test_a_locked_database_or_a_closed_thread_makes_a_step_wait_rather_than_fail():
    def locked(_):
        raise OperationalError("database is locked")

    with closing(DatabaseThread()) as database, pytest.raises(StoreBusyError):
        database.ask(locked, None)
    with pytest.raises(StoreBusyError):
        database.ask(list, None)
