"""What holds for every engine: the same work reads as the same observations."""

import json
import socket
from collections import Counter

import pytest

from pilot.client.hashing import keyed_hash
from pilot.engines.base import RunAddress
from pilot.engines.faults import SourceError, SourceFault
from pilot.engines.registry import ENGINES
from tests.engines.real import orders
from tests.engines.support import ends


def test_each_night_is_one_run_in_pilots_words(engine):
    found = engine.sweep()

    assert [one.problem for one in found.observed] == [None] * 6
    assert {night: (row["status"], row["attempt_count"]) for night, row in found.nights.items()} == {
        night: ("failed" if night == orders.FAILING else "completed", 1) for night in orders.NIGHTS
    }
    assert {row["run"]["automation_id"] for row in found.rows} == {"nightly_sales"}
    assert {row["workflow"].partition(":")[0] for row in found.rows} == {engine.case.SOURCE["engine"]}
    assert len({row["run"]["trace_id"] for row in found.rows}) == 6
    assert all(row["observed_at"] and row["duration_ms"] >= 0 for row in found.rows)


@pytest.mark.parametrize("night", [orders.PLAIN, orders.RETRIED, orders.NO_SHOPS, orders.ONE_SHOP])
def test_mapped_copies_are_items_and_a_retry_is_one_result(engine, night):
    steps = (row := engine.sweep().nights[night])["steps"]

    shops = len(orders.shops(night))
    assert ends(row) == Counter({("list_shops", "ok"): 1, ("count_shop", "ok"): shops, ("add_up", "ok"): 1})
    assert len({step.get("item") for step in steps if step["step_id"] == "count_shop"}) == shops
    assert (steps[0]["step_id"], steps[-1]["step_id"]) == ("list_shops", "add_up")


def test_a_step_that_never_started_is_left_out(engine):
    row = engine.sweep().nights[orders.FAILING]

    assert ends(row) == {("list_shops", "ok"): 1, ("count_shop", "ok"): 1, ("count_shop", "failed"): 1}
    assert "fields" not in row


def test_only_what_the_file_names_is_kept(engine):
    found = engine.sweep()

    for night in set(orders.NIGHTS) - {orders.FAILING}:
        assert found.nights[night]["fields"] == {"rows": sum(orders.rows(night, shop) for shop in orders.shops(night))}
    assert orders.PRIVATE not in json.dumps([found.rows, found.graphs, found.cursor.model_dump()])


def test_a_private_value_is_compared_by_its_hash(engine):
    found = engine.sweep(fields={"owner": engine.case.OWNER | {"hash": True}})

    assert found.nights[orders.PLAIN]["fields"] == {"owner": keyed_hash(orders.add_up([])["owner"], "key")}


def test_a_run_with_an_unsafe_value_is_refused_under_its_key(engine):
    found = engine.sweep(fields={"owner": engine.case.OWNER})

    assert found.nights[orders.PLAIN].keys() == {"refused", "run", "side"}
    assert orders.PRIVATE not in repr(found.observed)


def test_a_run_that_lacks_a_part_of_its_key_is_rejected_by_that_name(engine):
    found = engine.sweep(run_id="{params.absent}")

    assert found.rows == [{"refused": "required"}] * 6
    assert all("{params.absent}" in one.problem.message for one in found.observed)


def test_reading_again_gives_the_very_same_rows_or_none(engine):
    first = engine.sweep()

    assert engine.sweep().nights == first.nights
    assert all(row in first.rows for row in engine.sweep(first.cursor).rows)


def test_a_pipeline_that_is_not_included_is_not_read(engine):
    assert engine.sweep(include=["other*"]).rows == []


def test_a_link_leads_to_the_run_under_the_address_in_the_file(engine):
    one = engine.sweep().observed[0]
    source = engine.source(ui_url="https://engine.example.test/ui/")

    link = ENGINES[source.engine].link(source, RunAddress(one.pipeline, "run/1", "task"))

    assert link.startswith("https://engine.example.test/ui/")
    assert "run%2F1" in link


def test_an_engine_that_is_down_is_one_fault(engine, pauses):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = engine.url.rpartition(":")[2].partition("/")[0]
        with pytest.raises(SourceError) as raised:
            engine.sweep(url=engine.url.replace(f":{port}", f":{closed.getsockname()[1]}"))

    assert raised.value.fault is SourceFault.UNREACHABLE
