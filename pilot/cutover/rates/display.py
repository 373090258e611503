"""Prepares a table of rates for the templates. It works on its JSON, so a live one and a frozen one look alike."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.urls import reverse

from pilot.core.phrases import amount, points
from pilot.core.readiness.checks.rates import margin_points

Json = dict[str, Any]
_MOST_STEPS = 200
_WIDEST = 0.5  # points of difference that the scale shows, as a share


class Interval(NamedTuple):
    """Places on a line from 0 to 100, as text for an SVG."""

    lower: str
    middle: str
    upper: str
    zero: str
    limits: list[str]
    words: str


def rates_context(table: Json, named: Json | None = None) -> Json:
    """With the automation's refs, each figure leads to its runs."""
    margin, (whole, *steps) = table["max_failure_increase"], table["results"]
    shown = [step for place, step in enumerate(steps) if place < _MOST_STEPS or step["worse"]]
    # One scale for all rows, which the few pairs of a rare step must not stretch.
    ends = [abs(row["difference"]) * 1.3 for row in shown if row["worse"]] + [abs(whole["lower"]), abs(whole["upper"])]
    draw = _scale(min(max(*ends, 2 * (margin or 0), 0.02), _WIDEST) * 1.1)
    rows = [
        {
            **row,
            **{f"{side}_share": row[f"{side}_failed"] / row["pairs"] for side in ("current", "shadow") if row["pairs"]},
            "interval": draw(row, row["difference"], [margin] * bool(margin), "") if row["pairs"] else None,
            "link": named and reverse("runs", query=named | ({"step": row["step_id"]} if row["step_id"] else {})),
        }
        for row in (whole, *shown)
    ]
    return {
        "rates": table,
        "margin": margin_points(margin) if margin else "",
        "is_worse": any(row["worse"] for row in (*table["results"], *table["measures"])),
        "rate_rows": rows,
        "steps_not_shown": len(steps) - len(shown),
        "measure_rows": [_measure(row, table["max_shift"]) for row in table["measures"]],
    }


def _measure(row: Json, limit: float) -> Json:
    means = {side: amount(mean) for side in ("current", "shadow") if (mean := row[f"{side}_mean"]) is not None}
    if row["lower"] is None:
        return row | means
    draw = _scale(max(abs(row["lower"]), abs(row["upper"]), 2 * limit, 0.02) * 1.1)
    return row | means | {"interval": draw(row, row["shift"], [-limit, limit], "%")}


def _scale(reach: float) -> Callable[[Json, float, list[float], str], Interval]:
    def place(value: float) -> str:
        return f"{50 + 49 * max(-1, min(value / reach, 1)):.1f}%"

    def draw(row: Json, middle: float, limits: list[float], unit: str) -> Interval:
        words = f"{'+' * (middle > 0)}{points(middle)}{unit} ({points(row['lower'])} to {points(row['upper'])})"
        return Interval(
            place(row["lower"]), place(middle), place(row["upper"]), place(0), list(map(place, limits)), words
        )

    return draw
