from datetime import datetime

import pytest

from pilot.engines.faults import SourceError, SourceFault
from tests.engines.real import orders
from tests.engines.support import ends, replaying


def test_a_retry_is_the_next_attempt_and_a_re_execution_stands_on_the_steps_before_it(engine):
    first, retried, redone = sorted(engine.sweep(include="redone").rows, key=lambda row: row["observed_at"])

    told = [(row["status"], row["attempt_count"]) for row in (first, retried, redone)]
    assert told == [("failed", 1), ("failed", 2), ("completed", 1)]
    assert first["run"]["trace_id"] == retried["run"]["trace_id"] != redone["run"]["trace_id"]
    assert ends(first) == ends(retried) == ends(engine.sweep().nights[orders.FAILING])
    assert ends(redone) == ends(engine.sweep().nights[orders.PLAIN])
    assert redone["fields"] == {"rows": orders.rows(orders.FAILING, "north") + orders.rows(orders.FAILING, "south")}


def test_a_schedules_run_goes_by_the_time_of_its_tick(engine):
    row = min(engine.sweep(include="nested").rows, key=lambda row: row["observed_at"])

    assert datetime.fromisoformat(row["run"]["run_id"]).second == 0
    assert row["run"]["run_id"] < row["observed_at"]


def test_the_graph_has_the_ops_within_a_graph_as_runs_name_them(engine):
    found = engine.sweep(include="nested")

    graph, row = found.graphs["nested"], min(found.rows, key=lambda row: row["observed_at"])
    assert graph.upstream == {"first": [], "inner.one": ["first"], "inner.two": ["inner.one"], "last": ["inner.two"]}
    assert ({step["step_id"] for step in row["steps"]}, row["workflow_version"]) == (set(graph.upstream), graph.version)


def test_a_whole_number_past_32_bits_is_exact(engine):
    found = engine.sweep(fields={"cents": {"step": "add_up", "key": "totals", "path": "cents"}})

    assert found.nights[orders.PLAIN]["fields"] == {"cents": 2**40}


def test_dagster_plus_gets_its_token_and_only_queries(monkeypatch):
    monkeypatch.setenv("SECRET", "user:abc")
    with replaying("dagster") as (replies, dagster):
        dagster.sweep(token_env="SECRET", url=f"{dagster.url}/graphql")

    assert {one.headers["Dagster-Cloud-Api-Token"] for one in replies.requests} == {"user:abc"}
    assert all(one.json["query"].startswith("query ") for one in replies.requests)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ({"data": {"runsOrError": {"__typename": "PythonError"}}}, SourceFault.FAILING),
        ({"data": {"runsOrError": {"__typename": "UnauthorizedError"}}}, SourceFault.UNAUTHORIZED),
        ({"data": None, "errors": [{"message": orders.PRIVATE}]}, SourceFault.FAILING),
    ],
)
def test_an_error_under_status_200_is_a_fault_and_no_empty_list(body, fault):
    with replaying("dagster") as (replies, dagster), pytest.raises(SourceError) as raised:
        replies.instead = lambda request: (200, body)
        dagster.sweep()

    assert raised.value.fault is fault
