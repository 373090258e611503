import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pilot.config import priority
from pilot.config.priority import giving_way, going_first


@pytest.fixture
def elsewhere():
    with ThreadPoolExecutor(1) as threads:
        yield threads.submit


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(priority, "_LONGEST_WAIT_SECONDS", 60)


def test_a_long_loop_waits_for_a_page_and_then_goes_on(elsewhere, patient):
    done, has_begun = [], threading.Event()

    def loop():
        for item in giving_way(range(100)):
            done.append(item)
            has_begun.set()

    with going_first():
        running = elsewhere(loop)
        assert has_begun.wait(10)
        with pytest.raises(TimeoutError):
            running.result(0.05)
        assert len(done) < 100
    running.result(10)
    assert done == list(range(100))


def test_a_page_that_never_ends_holds_up_no_report_for_long(elsewhere):
    with going_first():
        assert len(elsewhere(list, giving_way(range(10_000))).result(10)) == 10_000


def test_neither_a_few_reports_nor_the_page_itself_wait(elsewhere, patient):
    def page():
        with going_first():
            return list(giving_way(range(100)))

    with going_first():
        assert elsewhere(list, giving_way(range(5))).result(10) == list(range(5))
        assert len(elsewhere(page).result(10)) == 100
