import asyncio
import contextlib
import contextvars
import inspect
import logging
import random
import sys
import threading

import pytest

from pilot.client import keyed_hash


def sides(pilot, stand_in):
    assert pilot.flush(30)
    return {o["side"]: o for o in stand_in.records()}


def price(order):
    return {"total": sum(order), "note": "zq-result"}


def crash(order):
    raise LookupError("zq-text")


def test_both_sides_are_reported_with_a_keyed_hash_and_never_the_result(pilot, stand_in):
    priced = pilot.experiment("pricing", price, price, key="key", run_id=len)

    assert priced([1, 2]) == price([1, 2])
    assert priced.__name__ == "price"
    reported = sides(pilot, stand_in)
    for side in ("current", "shadow"):
        assert reported[side]["fields"] == {"result": keyed_hash(price([1, 2]), "key")}
        assert (reported[side]["status"], reported[side]["run"]["run_id"]) == ("completed", "2")
        assert "duration_ms" in reported[side]
    assert not any(b"zq-result" in body for _, _, body in stand_in.requests)


@pytest.mark.parametrize(
    ("candidate", "status"),
    [(lambda order: 0, "completed"), (crash, "failed"), (lambda order: sys.exit(0), "failed"), (None, "failed")],
)
def test_whatever_the_candidate_does_the_caller_gets_the_current_result(pilot, stand_in, candidate, status):
    assert pilot.experiment("pricing", price, candidate)([1]) == price([1])
    reported = sides(pilot, stand_in)
    assert reported["shadow"]["status"] == status
    assert reported["shadow"]["fields"] != reported["current"]["fields"]


def test_the_current_exception_is_raised_and_compared_by_its_type(pilot, stand_in):
    with pytest.raises(LookupError, match="zq-text"):
        pilot.experiment("pricing", crash, lambda order: 1 / 0)([1])
    reported = sides(pilot, stand_in)
    assert [side["status"] for side in reported.values()] == ["failed", "failed"]
    assert reported["current"]["fields"]["exception"] != reported["shadow"]["fields"]["exception"]
    assert not any(b"zq-text" in body for _, _, body in stand_in.requests)


def test_the_candidate_gets_its_own_copy_of_the_arguments_as_they_were(pilot, stand_in):
    order = [1, 2, 3]
    assert pilot.experiment("pricing", list.pop, list.pop)(order) == 3
    reported = sides(pilot, stand_in)
    assert order == [1, 2]
    assert reported["current"]["fields"] == reported["shadow"]["fields"]


def test_the_candidate_sees_the_callers_context(pilot, stand_in):
    tenant = contextvars.ContextVar("tenant")
    tenant.set("north")
    pilot.experiment("pricing", tenant.get, tenant.get)()
    assert sides(pilot, stand_in)["shadow"]["status"] == "completed"


def test_candidates_that_hang_hold_up_nobody_and_are_bounded(pilot, stand_in):
    release = threading.Event()
    priced = pilot.experiment("pricing", price, lambda order: release.wait(60), max_candidates=2)

    assert [priced([number])["total"] for number in range(5)] == [0, 1, 2, 3, 4]
    assert not pilot.flush(0.01)
    release.set()
    assert pilot.flush(30)
    assert sorted(o["side"] for o in stand_in.records()) == ["current"] * 5 + ["shadow"] * 2
    assert pilot.stats().dropped == {"candidates_busy": 3}


def test_a_sample_runs_the_candidate_for_some_calls_and_leaves_seeded_randomness_alone(pilot, stand_in):
    tried, state = [], random.getstate()
    never = pilot.experiment("pricing", abs, tried.append, sample=0)
    half = pilot.experiment("pricing", abs, tried.append, sample=0.5, max_candidates=100)
    for _ in range(100):
        assert (never(-1), half(-2)) == (1, 2)

    assert pilot.flush(30)
    assert set(tried) == {-2}
    assert len(stand_in.records()) == 2 * len(tried) < 200
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("options", "argument", "reported", "dropped"),
    [
        ({}, object(), [], {"unhashable_result": 2}),
        ({"normalize": lambda result: 1 / 0}, 1, [], {"invalid_call": 2}),
        ({"run_id": lambda value: 1 / 0}, 1, [], {"invalid_call": 1}),
        ({"normalize": bool}, threading.Lock(), ["current"], {"uncopyable_arguments": 1}),
        ({"normalize": bool, "copy_arguments": False}, threading.Lock(), ["current", "shadow"], {}),
    ],
)
def test_what_cannot_be_compared_is_never_reported_as_alike(pilot, stand_in, options, argument, reported, dropped):
    assert pilot.experiment("pricing", lambda value: value, lambda value: value, **options)(argument) is argument
    assert list(sides(pilot, stand_in)) == reported
    assert pilot.stats().dropped == dropped


async def double(number):
    await asyncio.sleep(0)
    return number * 2


async def hang(number):
    await asyncio.Event().wait()


async def leave(number):
    sys.exit(3)


async def cancel_itself(number):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("candidate", "status", "is_alike"),
    [
        (double, "completed", True),
        (lambda number: number * 2, "completed", True),
        (hang, "timeout", False),
        (leave, "failed", False),
        (cancel_itself, "failed", False),
    ],
)
def test_an_async_experiment_returns_the_current_result(pilot, stand_in, candidate, status, is_alike):
    doubled = pilot.experiment("pricing", double, candidate, timeout=0.01 if candidate is hang else 30)

    async def caller():
        return await doubled(21), await pilot.aflush(30)

    assert inspect.iscoroutinefunction(doubled)
    assert asyncio.run(caller()) == (42, True)
    reported = sides(pilot, stand_in)
    assert reported["shadow"]["status"] == status
    assert (reported["shadow"]["fields"] == reported["current"]["fields"]) == is_alike


def test_a_sync_function_may_have_an_async_candidate(pilot, stand_in):
    assert pilot.experiment("pricing", lambda number: number * 2, double)(4) == 8
    reported = sides(pilot, stand_in)
    assert reported["shadow"]["fields"] == reported["current"]["fields"]


def test_a_candidate_that_outlives_its_loop_is_missing_and_not_failed(pilot, stand_in):
    assert asyncio.run(pilot.experiment("pricing", double, hang)(1)) == 2
    assert list(sides(pilot, stand_in)) == ["current"]
    assert pilot.stats().dropped == {"candidate_cancelled": 1}


def test_normalize_cannot_change_what_the_caller_gets(pilot, stand_in):
    def without_note(result):
        del result["note"]
        return result

    assert pilot.experiment("pricing", price, price, key="key", normalize=without_note)([1]) == price([1])
    hashes = [o["fields"]["result"] for o in sides(pilot, stand_in).values()]
    assert hashes == [keyed_hash({"total": 1}, "key")] * 2


def test_normalize_cannot_use_up_the_generator_that_the_caller_gets(pilot, stand_in):
    def lines():
        yield from "ab"

    assert list(pilot.experiment("lines", lines, lines, normalize=list)()) == ["a", "b"]
    assert list(sides(pilot, stand_in)) == []
    assert pilot.stats().dropped == {"unhashable_result": 2}


class Basket:
    def __init__(self):
        self.items, self.owner, self.log = [], self, logging.getLogger("basket")


def raising(*arguments):
    def fail(basket):
        raise KeyError(*arguments)

    return fail


def adding(item):
    return lambda basket: basket.items.append(item) or []


@pytest.mark.parametrize(
    ("current", "candidate", "differing"),
    [
        (lambda basket: [1], lambda basket: None, ["result"]),
        (lambda basket: None, lambda basket: [1], ["result"]),
        (lambda basket: [1], lambda basket: [object()], ["result"]),
        (raising("zq-a"), raising("zq-b"), ["exception"]),
        (raising(ValueError("zq-a")), raising(ValueError("zq-b")), ["exception"]),
        (raising("zq-a", Basket()), raising("zq-a", Basket()), []),
        (adding("zq-a"), lambda basket: [], ["arguments"]),
        (lambda basket: [], adding("zq-a"), ["arguments"]),
        (adding("zq-a"), adding("zq-b"), ["arguments"]),
        (adding("zq-a"), adding("zq-a"), []),
        (lambda basket: basket.log.debug("seen") or [], lambda basket: [], []),
    ],
)
def test_all_that_a_caller_could_notice_is_compared(pilot, stand_in, current, candidate, differing):
    with contextlib.suppress(KeyError):
        pilot.experiment("pricing", current, candidate, normalize=sorted)(Basket())
    old, new = (sides(pilot, stand_in)[side]["fields"] for side in ("current", "shadow"))
    assert [key for key in old | new if old.get(key) != new.get(key)] == differing
    assert not any(b"zq-" in body for _, _, body in stand_in.requests)


@pytest.mark.parametrize(
    ("tags", "sent"), [({"a": "b"}, {"a": "b"}), (lambda order: {"lines": len(order)}, {"lines": "2"}), (crash, None)]
)
def test_both_sides_are_tagged_by_the_call(pilot, stand_in, tags, sent):
    pilot.experiment("pricing", price, price, tags=tags)([1, 2])
    assert [side.get("tags") for side in sides(pilot, stand_in).values()] == [sent, sent]


def test_an_async_function_behind_a_plain_wrapper_is_compared_once_it_is_awaited(pilot, stand_in):
    order = []

    async def fetch(name):
        await asyncio.sleep(0)
        order.append((name, asyncio.get_running_loop()))
        return 7

    async def candidate():
        return await fetch("candidate")

    async def main():
        assert await pilot.experiment("fetching", lambda: fetch("current"), candidate, key="key")() == 7
        await pilot.aflush(30)
        assert order == [("current", asyncio.get_running_loop()), ("candidate", asyncio.get_running_loop())]

    asyncio.run(main())
    assert [o["fields"]["result"] for o in sides(pilot, stand_in).values()] == [keyed_hash(7, "key")] * 2
