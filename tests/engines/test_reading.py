"""Sweeps: nothing is missed, and nothing is read twice."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from pilot.engines.base import RunStatus
from pilot.engines.cursor import Cursor
from pilot.engines.faults import SourceError, SourceFault
from pilot.engines.pulling.reading import FAILURES_BEFORE_SKIPPING, read_page
from tests.engines.made_up import NOW, TABLE, failing, ran
from tests.engines.real import orders
from tests.engines.support import replaying, source_of, sweep


@pytest.fixture
def source(made_up):
    return source_of(TABLE | {"since": "30d"})


def test_each_run_is_read_once_over_pages_and_sweeps(made_up, source):
    made_up.runs += [ran(n) for n in range(11)]
    first = sweep(source)
    made_up.runs.append(ran(11, hours_ago=0.5))

    assert list(sweep(source, first.cursor).nights) == ["11"]
    assert sorted(made_up.read) == sorted(run.id for run in made_up.runs)


@pytest.mark.parametrize("deleted", [1, 2, 4])
def test_runs_that_are_deleted_during_a_sweep_hide_no_others(made_up, source, deleted):
    made_up.runs += [ran(n) for n in range(12)]
    first = read_page(made_up(source), Cursor())
    del made_up.runs[:deleted]

    assert len(first.observed) + len(sweep(source, first.cursor).rows) == 12


@pytest.mark.parametrize("hours_ago", [3, -3])
def test_an_engines_clock_may_be_behind_or_ahead(made_up, source, hours_ago):
    made_up.runs.append(ran("first", hours_ago=hours_ago))
    cursor = sweep(source).cursor
    earlier_clock = datetime.now(UTC) if hours_ago < 0 else made_up.runs[0].at
    made_up.runs.insert(0, ran("committed-late", at=earlier_clock - timedelta(minutes=6)))

    assert list(sweep(source, cursor).nights) == ["committed-late"]


def test_the_first_read_leaves_out_what_is_too_old_or_yet_to_come(made_up, source):
    queued = {"status": RunStatus.QUEUED}
    made_up.runs += [ran("old", hours_ago=31 * 24), ran("later", scheduled=NOW + timedelta(days=1), **queued)]
    made_up.runs += [ran("due", **queued), ran("", **queued)]

    assert {name: row["status"] for name, row in sweep(source).nights.items()} == {"due": "queued"}


def test_a_run_that_is_not_settled_stays_in_view_and_counts_once(made_up, source):
    made_up.runs += [ran("slow", hours_ago=5, steps=[], is_settled=False), ran("newer")]
    first = read_page(made_up(source), Cursor())
    made_up.runs[0] = ran("slow", hours_ago=5)
    second = read_page(made_up(source), first.cursor)

    assert [one.row["steps"] for one in second.observed] == [[{"status": "ok", "step_id": "load"}]]
    assert (first.ended, second.ended) == (2, 0)


def test_a_run_that_the_engine_cannot_give_is_refused_in_the_end_and_read_once_it_can(made_up, source):
    made_up.runs += [ran("broken", hours_ago=2), ran("fine")]
    made_up.before = failing(SourceError(SourceFault.FAILING), lambda what: getattr(what, "partition", "") == "broken")
    with pytest.raises(SourceError):
        sweep(source)

    skipped = sweep(source, failures=FAILURES_BEFORE_SKIPPING)
    still = sweep(source, skipped.cursor)
    made_up.before = failing(None, lambda what: False)

    assert {name: row.get("refused") for name, row in skipped.nights.items()} == {
        "broken": "unreadable_run",
        "fine": None,
    }
    assert still.rows == []
    assert sweep(source, still.cursor).nights["broken"]["status"] == "completed"


@pytest.mark.parametrize(
    ("keys", "run", "expected"),
    [
        ({}, {"scheduled": "2026-03-29T00:30Z"}, "2026-03-29T00:30:00"),
        ({"run_id": "{scheduled:%F}", "timezone": "america/chicago"}, {"scheduled": "2026-03-29T00:30Z"}, "2026-03-28"),
        (
            {"run_id": "{start:%F}", "timezone": "Europe/Berlin", "shift": "-1d"},
            {"started": "2026-03-29T22:30Z"},  # 00:30, after a day of 23 hours
            "2026-03-29",
        ),
        ({"run_id": "{params.Day:%Y%m%d}", "shift": "1 day"}, {"params": {"Day": "2026-02-28", "day": 1}}, "20260301"),
        ({"run_id": "T-{params.ids[0]}/{partition}"}, {"params": {"ids": [7.0]}}, "T-7/p"),
        ({"run_id": "{id}", "pipelines": {"sales": {"run_id": "own-{id}"}}}, {}, "own-id-p"),
    ],
)
def test_a_run_id_is_built_from_its_template(made_up, keys, run, expected):
    times = {key: datetime.fromisoformat(value) for key, value in run.items() if key != "params"}
    made_up.runs.append(ran("p", **run | times))

    assert list(sweep(source_of(TABLE | keys)).nights) == [expected]


@pytest.mark.parametrize(("path", "rule"), [("@", "not_a_scalar"), ("sum(rows)", "path_failed")])
def test_a_path_that_does_not_fit_refuses_the_run_and_quotes_nothing(made_up, path, rule):
    made_up.runs.append(ran("p", rows=orders.PRIVATE))

    [one] = sweep(source_of(TABLE | {"fields": {"rows": path}})).observed

    assert (one.row["refused"], one.row["run"]["run_id"], one.problem.field) == (rule, "p", "fields.rows")
    assert orders.PRIVATE not in repr(one)


def test_a_tag_of_several_words_is_read_as_from_a_file_unless_it_is_unsafe(made_up):
    made_up.runs += [ran("a", params="North America"), ran("b", params=f"mail {orders.PRIVATE}@example.test")]

    plain, unsafe = sweep(source_of(TABLE | {"tags": {"region": {"params": True}}})).observed

    assert plain.row["tags"] == {"region": "North_America"}
    assert unsafe.problem
    assert orders.PRIVATE not in repr(unsafe)


def test_tags_are_text_and_a_pipeline_adds_its_own_picks(made_up):
    made_up.runs.append(replace(ran("p"), params={"shard": 3, "full": True}))
    own = {"sales": {"fields": {"cents": "cents"}, "tags": {"full": {"params": True, "path": "full"}}}}

    [row] = sweep(source_of(TABLE | {"tags": {"shard": {"params": True, "path": "shard"}}, "pipelines": own})).rows

    assert (row["fields"], row["tags"]) == ({"cents": 5, "rows": 1}, {"full": "true", "shard": "3"})


@pytest.mark.parametrize("case", ["airflow", "airflow2", "prefect", "dagster"])
class TestOverHttp:
    def test_a_busy_engine_is_given_the_time_that_it_asks_for(self, case, pauses):
        with replaying(case) as (replies, engine):
            answers = [(500, {}), (429, {}, {"Retry-After": "7"}), (503, {})]
            replies.instead = lambda request: answers and answers.pop()

            assert len(engine.sweep().rows) == 6
        assert pauses == [0.5, 7, 2]

    @pytest.mark.parametrize(
        ("answer", "fault"),
        [
            ((500, {"detail": orders.PRIVATE}), SourceFault.FAILING),
            ((403, {}), SourceFault.UNAUTHORIZED),
            ((404, {}), SourceFault.NOT_FOUND),
            ((302, {}, {"Location": "/login"}), SourceFault.REDIRECTED),
            ((200, b"<html>Sign in</html>"), SourceFault.UNEXPECTED),
            ((200, {"of": "another service"}), SourceFault.UNEXPECTED),
        ],
    )
    def test_a_wrong_address_or_secret_is_one_plain_fault(self, case, answer, fault, pauses):
        with replaying(case) as (replies, engine), pytest.raises(SourceError) as raised:
            replies.instead = lambda request: answer
            engine.sweep()

        assert str(raised.value) == fault.explained

    def test_a_secret_that_is_not_set_is_named_before_any_call(self, case):
        with replaying(case) as (replies, engine), pytest.raises(SourceError) as raised:
            engine.sweep(username="reader", password_env="NOT_SET_ANYWHERE")

        assert (raised.value.fault, replies.requests) == (SourceFault.NO_SECRET, [])
