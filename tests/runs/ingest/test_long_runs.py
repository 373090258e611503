"""A run with many events."""

import pytest

from pilot.runs.models import Run
from tests.support.queries import statements
from tests.support.reports import ago, passed


@pytest.fixture
def run(api):
    beats = [passed("heartbeat_started", observed_at=ago(seconds=1000 - beat)) for beat in range(120)]
    api.send([passed("claimed"), passed("claimed", side="shadow"), *beats], "events/")
    return f"runs/{Run.objects.get().pk}/"


def kinds(api, run):
    found = [anomaly["kind"] for anomaly in api.get(run)["anomalies"]]
    assert found == Run.objects.get().anomaly_kinds.split()
    return found


def test_one_more_event_is_examined_without_reading_the_others(api, run):
    first_ns = Run.objects.get().first_event_ns
    with statements() as queries:
        api.send([passed("claimed", claim_id="claim-2", observed_at=ago(seconds=10))], "events/")
    assert not [query for query in queries if "FROM runs_event" in query]
    assert kinds(api, run) == ["double_claim"]
    assert Run.objects.get().first_event_ns == first_ns


def test_a_late_event_is_held_against_an_attempt_that_had_ended(api, run):
    later = [passed(name, attempt_count=2, observed_at=ago(seconds=5)) for name in ("claimed", "reported")]
    api.send([passed("reported", observed_at=ago(seconds=10)), *later], "events/")
    assert kinds(api, run) == []
    api.send([passed("execute_started", observed_at=ago(hours=3))], "events/")
    assert kinds(api, run) == ["out_of_order"]


def test_its_events_come_a_page_at_a_time_newest_first(api, run):
    listed, page = [], api.get(f"{run}events/")
    assert len(page["results"]) == 50
    while page["next"]:
        listed += page["results"]
        page = api.get(f"{run}events/?{page['next'].partition('?')[2]}")
    assert [*listed, *page["results"]] == api.get(run)["events"][::-1]


def test_its_page_shows_the_latest_of_each_side_and_leads_to_the_rest(run, signed_in):
    def opened(query):
        return client.get(f"/{run}{query}").context["timelines"]

    client = signed_in("viewer")
    pages = [opened("?verdict=pending")]
    while earlier := pages[-1][0].earlier:
        assert "verdict=pending" in earlier
        pages.append(opened(earlier))
    assert [[len(one.moments) for one in page] for page in pages] == [[50, 1], [50, 1], [21, 1]]
    assert len({moment.event.pk for page in pages for moment in page[0].moments}) == 121
    assert opened(pages[1][0].later)[0].moments == pages[0][0].moments
