import random
from itertools import combinations, islice

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from pilot.core.actor import LOCAL
from pilot.runs.models import Run
from pilot.runs.search import selectors as filters
from pilot.runs.search import streams
from pilot.runs.search.schemas import RunFilter
from pilot.runs.search.selectors import filter_runs
from tests.support.reports import both, step

FILTERS = {
    "project_id": "shop",
    "verdict": ("match", "mismatch"),
    "q": "old-",
    "input_ref": "jira:OPS-1",
    "flag": "current_failed",
    "workflow_version": "1",
    "step": "load",
    "until": "2026-06-20",
}


@pytest.fixture
def facts(api):
    """The filters that each run meets, by its id."""
    dice, met, records = random.Random(7), {}, []
    for number in range(80):
        has = {name for name in FILTERS if dice.random() < 0.6} - {"q", "until"}
        day = number // 3 + 1  # three runs to an instant
        has |= {name for name, last_day in (("q", 12), ("until", 19)) if day <= last_day}
        name = f"{'old' if 'q' in has else 'new'}-{number}"
        sides = both(
            name,
            dice.choice([{}, {"attempt_count": 2}]) if "verdict" in has else {"status": "running"},
            project="shop" if "project_id" in has else "bank",
            automation=dice.choice("abc"),
            status="failed" if "flag" in has else "completed",
            input_ref="jira:OPS-1" if "input_ref" in has else "",
            workflow_version="1" if "workflow_version" in has else "2",
            steps=[step("load" if "step" in has else "save")],
            observed_at=f"2026-06-{day:02}T12:00:00Z",
        )
        records += sides if "verdict" in has else sides[:1]
        met[name] = has if "verdict" in has else has - {"flag"}  # only a compared run has that flag
    api.send(records)
    return met


@pytest.mark.parametrize("is_large", [False, True], ids=["few", "past the limits of branches and matches"])
def test_any_two_filters_find_exactly_their_runs_in_order_whichever_index_leads(facts, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(streams, "_MOST_BRANCHES", 2)
        monkeypatch.setattr(filters, "_FEW_MATCHES", 5)
        monkeypatch.setattr(filters, "_SAMPLE", 5)
    newest_first = list(Run.objects.order_by("-time_ns", "-pk").values_list("ref", flat=True))
    for names in combinations(FILTERS, 2):
        listing = filter_runs(LOCAL, RunFilter(**{name: FILTERS[name] for name in names}))
        found = [run for batch in islice(listing.batches(16), 6) for run in batch]
        assert [run.ref for run in found] == [ref for ref in newest_first if facts[ref] >= set(names)] != [], names
        assert listing.before(listing.position(found[-1]), 3) == found[-4:-1], names


def test_only_a_list_of_every_automation_can_walk_the_index_of_time(facts):
    def walks_back_in_time(**wanted):
        with CaptureQueriesContext(connection) as queries:
            filter_runs(LOCAL, RunFilter(**wanted)).after((2**62, 1), 5)
        walk = "INDEX run_by_time"
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                # Its statistics depend on when autovacuum last ran. Forbidden to sort, it walks wherever it can.
                # In a table that it takes for empty it may read any index forwards, which is no walk.
                cursor.execute("SET LOCAL enable_sort = off")
                walk = "Backward using run_by_time"
            explain = connection.ops.explain_query_prefix()
            plans = [cursor.execute(f"{explain} {query['sql']}").fetchall() for query in queries.captured_queries]
        return walk in str(plans)

    assert walks_back_in_time()
    assert [name for name in FILTERS if walks_back_in_time(**{name: FILTERS[name]})] == ["until"]
