import pytest
from django.db.models import F

from pilot.core.times import HOUR
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness import services
from pilot.cutover.readiness.services import refresh, refresh_all, refresh_due
from tests.cutover.history import cut_over, diverge, make_ready
from tests.support.reports import both


def refreshed():
    refresh_due()
    return LastReadiness.objects.get()


def test_the_last_known_readiness_follows_reports_and_changes_by_people(api):
    make_ready(api)
    assert refreshed().verdict == "ready"
    api.configure({"policy": {"min_soak_hours": 100}})
    assert refreshed().unmet == ["soak"]
    diverge(api)
    assert refreshed().verdict == "not_ready"


def test_an_untouched_automation_is_judged_again_only_as_time_passes(api, django_assert_num_queries):
    make_ready(api)
    refresh_due()
    with django_assert_num_queries(1):
        refresh_due()
    LastReadiness.objects.update(as_of_ns=F("as_of_ns") - HOUR)
    assert LastReadiness.objects.get().is_stale
    assert not refreshed().is_stale


def test_a_slow_worker_does_not_overwrite_a_later_reading(api):
    pk = make_ready(api)
    refresh_due()
    LastReadiness.objects.update(as_of_ns=F("as_of_ns") + HOUR, verdict="not_ready")
    refresh(pk)
    assert LastReadiness.objects.get().verdict == "not_ready"


def test_a_cutover_is_reflected_without_a_worker(api):
    make_ready(api)
    cut_over(api)
    assert "since the cutover" in LastReadiness.objects.get().summary


@pytest.mark.parametrize("by", ["a report", "a person"])
def test_one_that_just_changed_is_renewed_first_and_the_longest_waiting_is_not_starved(api, monkeypatch, by):
    api.send([side for name in "abcd" for side in both("first", automation=name)])
    refresh_all()
    LastReadiness.objects.update(as_of_ns=F("as_of_ns") - HOUR)
    if by == "a report":
        api.send(both("second", automation="d"))
    else:
        api.configure({"policy": {"min_soak_hours": 100}}, automation_id="d")
    monkeypatch.setattr(services, "_SECONDS_A_QUEUE", 0)  # time for one of each
    refresh_due()
    assert {last.automation.ref for last in LastReadiness.objects.all() if not last.is_stale} == {"a", "d"}
