"""What a run's pairs of first results add to the rates."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from pilot.core.comparison.pairs import WHOLE_RUN, Ending
from pilot.runs.models import MarkKind
from pilot.runs.models.state import CountedPair

RATE_MARKS = {
    "only_current": MarkKind.FAILED_ON_CURRENT,
    "only_shadow": MarkKind.FAILED_ON_SHADOW,
    "both_failed": MarkKind.FAILED_ON_BOTH,
    "left_out": MarkKind.LEFT_OUT,
}
BOTH_OK = 11
_WHERE_BOTH_REACHED = {
    (Ending.OK, Ending.OK): ("pairs",),
    (Ending.FAILED, Ending.OK): ("pairs", "only_current"),
    (Ending.OK, Ending.FAILED): ("pairs", "only_shadow"),
    (Ending.FAILED, Ending.FAILED): ("pairs", "both_failed"),
}
REACHED_BY_BOTH = [10 * current + shadow for current, shadow in _WHERE_BOTH_REACHED]


def decode_pairs(rates_json: str) -> list[CountedPair]:
    return [CountedPair(*row) for row in from_json(rates_json)]


@lru_cache(maxsize=1024)  # most runs of a job end alike
def rate_items(rates_json: str) -> tuple[tuple[Any, ...], ...]:
    """Each the key of a RateCount, less its automation, and then a column."""
    return tuple((*pair[:3], *item) for pair in decode_pairs(rates_json) for item in _columns_by_step(pair.endings))


@lru_cache(maxsize=1024)
def rate_marks(rates_json: str) -> tuple[tuple[int, int, str, None], ...]:
    """As `marks_of` gives them."""
    items = rate_items(rates_json)
    return tuple(
        (RATE_MARKS[column], version, key, None) for _, _, version, key, column in items if column in RATE_MARKS
    )


def _columns_by_step(endings: dict[str, int]) -> Iterator[tuple[str, str]]:
    for step_id, both in endings.items():
        current, shadow = map(Ending, divmod(both, 10))
        if current and shadow:
            yield from ((step_id, column) for column in _WHERE_BOTH_REACHED[current, shadow])
        elif (current or shadow) and endings[WHOLE_RUN] == BOTH_OK:
            yield step_id, "left_out" if current else "added"
