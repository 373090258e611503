from dataclasses import dataclass, make_dataclass
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum

import pytest

from pilot.client import keyed_hash
from pilot.core.errors import RefusedError

NOON = datetime(2026, 6, 10, 12, tzinfo=UTC)
Colour = Enum("Colour", "RED BLUE")


@dataclass
class Approved:
    amount: int


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        ([100, 2.5, 0], (100.0, Decimal("2.50"), -0.0)),
        ({"x", "y"}, frozenset("yx")),
        (NOON, NOON.astimezone(timezone(timedelta(hours=2)))),
        (Approved(1), make_dataclass("Approved", ["amount"])(1)),
    ],
)
def test_equal_values_hash_alike(one, other):
    assert keyed_hash(one, "key") == keyed_hash(other, "key")


def test_different_values_and_keys_hash_apart():
    values = [
        *(None, "None", True, 1, -1, 10, "1", b"1", 0.1, Decimal("0.1"), 10**40, 10**40 + 1, float("nan"), ""),
        *([], {}, set(), ["a", "b"], ["b", "a"], ["ab"], [["a"], "b"], {"a": "b"}, {"b": "a"}, "\ud800"),
        *(NOON, NOON.date(), Colour.RED, Colour.BLUE, Approved(1), Approved(2), {"amount": 1}),
        make_dataclass("Declined", ["amount"])(1),
    ]
    assert len({keyed_hash(value, key) for value in values for key in ("one", "two")}) == 2 * len(values)


def test_the_hash_stays_the_same_between_releases():
    # printf 'l14:s2:okn6:125e-1' | openssl dgst -sha256 -hmac key
    assert keyed_hash(["ok", 12.5], "key") == "3a41443428f36749d063cef6c816a8c2"


def test_what_cannot_be_read_is_refused_and_left_untouched():
    numbers, loop = iter([1, 2]), []
    loop.append(loop)
    for value in (object(), numbers, loop):
        with pytest.raises(RefusedError, match="unhashable_result"):
            keyed_hash(value, "key")
    assert list(numbers) == [1, 2]
