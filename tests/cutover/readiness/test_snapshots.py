import time

import pytest
from django.db.models import F

from pilot.access.models import Project
from pilot.core.actor import LOCAL
from pilot.core.times import HOUR, SECOND
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness import services
from pilot.cutover.readiness.last_known import find_due, last_known_readiness
from pilot.cutover.readiness.services import refresh, refresh_all, refresh_due
from pilot.jobs.models import Worker
from pilot.programme.status.schemas import StatusQuery
from pilot.programme.status.selectors import read_status
from pilot.sources.models import EngineSource
from tests.cutover.history import cut_over, diverge, make_ready
from tests.support.reports import ago, both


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


def shown_from_the_store():
    return read_status(LOCAL, StatusQuery(), seconds=0).results[0].verdict


def test_an_untouched_automation_is_judged_again_only_once_an_hour(api, django_assert_num_queries):
    pk = make_ready(api)
    as_of_ns = refreshed().as_of_ns
    with django_assert_num_queries(2):
        assert find_due(as_of_ns + HOUR - SECOND) == ([], [])
    assert find_due(as_of_ns + HOUR + SECOND) == ([], [pk])


def test_a_stored_ready_ends_at_the_moment_when_the_shadow_has_been_silent_too_long(api, monkeypatch):
    pk = make_ready(api)
    api.configure({"policy": {"max_silence_hours": 2.5}})
    until_ns = refreshed().holds_until_ns
    assert round((until_ns - time.time_ns()) / HOUR, 1) == 0.5
    monkeypatch.setattr(time, "time_ns", lambda: until_ns - 1)
    assert shown_from_the_store() is None  # nobody has looked at it for half an hour
    Worker.objects.create(name="worker", started_ns=0, seen_ns=until_ns)
    assert shown_from_the_store() == "ready"
    monkeypatch.setattr(time, "time_ns", lambda: until_ns + SECOND)
    assert shown_from_the_store() is None
    assert last_known_readiness()[pk].unmet == refreshed().unmet == ["freshness"]


@pytest.mark.parametrize("trouble", [{"failures": 1}, {"caught_up_ns": 1}])
def test_a_stored_readiness_follows_a_source_that_falls_behind_and_catches_up(api, trouble):
    pk = make_ready(api)
    well = {"failures": 0, "caught_up_ns": time.time_ns()}
    EngineSource.objects.create(project=Project.objects.get(), automation_refs=["billing"], every_seconds=60, **well)
    assert (refreshed().verdict, shown_from_the_store()) == ("ready", "ready")
    EngineSource.objects.update(**trouble)
    assert shown_from_the_store() is None
    assert last_known_readiness()[pk].unmet == refreshed().unmet == ["settled"]
    assert find_due(time.time_ns()) == ([], [])
    EngineSource.objects.update(**well)
    assert refreshed().verdict == "ready"


def test_a_slow_worker_does_not_overwrite_a_later_reading(api, monkeypatch):
    pk, judge = make_ready(api), services.values_to_store

    def overtaken(automation_id):
        monkeypatch.setattr(services, "values_to_store", judge)
        values = judge(automation_id)
        diverge(api)
        refresh(automation_id)
        return values

    monkeypatch.setattr(services, "values_to_store", overtaken)
    refresh(pk)
    assert LastReadiness.objects.get().verdict == "not_ready"


@pytest.mark.parametrize(("hours_ahead", "soak", "then", "now"), [(10, 45, [], ["soak"]), (100, 24, ["freshness"], [])])
def test_what_was_stored_while_the_clock_was_ahead_is_not_shown_and_is_renewed(
    api, monkeypatch, hours_ahead, soak, then, now
):
    make_ready(api)
    api.send(both("ahead", observed_at=ago(hours=-10), fields={"total": 99}))
    api.configure({"policy": {"min_soak_hours": soak}})
    with monkeypatch.context() as patch:
        ahead_ns = time.time_ns() + hours_ahead * HOUR
        patch.setattr(time, "time_ns", lambda: ahead_ns)
        assert refreshed().unmet == then
    assert shown_from_the_store() is None
    assert refreshed().unmet == now


def test_a_cutover_is_reflected_without_a_worker(api):
    make_ready(api)
    cut_over(api)
    assert "since the cutover" in LastReadiness.objects.get().summary


@pytest.mark.parametrize("by", ["a report", "a person"])
def test_one_that_just_changed_is_renewed_first_and_the_longest_waiting_is_not_starved(api, monkeypatch, by):
    api.send([side for name in "abcd" for side in both("first", automation=name)])
    refresh_all()
    began_ns = time.time_ns()
    LastReadiness.objects.update(as_of_ns=F("as_of_ns") - HOUR)
    if by == "a report":
        api.send(both("second", automation="d"))
    else:
        api.configure({"policy": {"min_soak_hours": 100}}, automation_id="d")
    monkeypatch.setattr(services, "_SECONDS_A_QUEUE", 0)  # time for one of each
    refresh_due()
    assert {last.automation.ref for last in LastReadiness.objects.filter(as_of_ns__gt=began_ns)} == {"a", "d"}
