from django.db.models import F

from pilot.core.times import HOUR
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness.services import refresh, refresh_due
from tests.cutover.history import cut_over, diverge, make_ready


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
    with django_assert_num_queries(2):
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
