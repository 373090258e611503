"""Figures as they read in a sentence. Rounding never makes one look as if it met its limit."""

import math
from collections.abc import Callable, Sequence

_MOST_DECIMALS = 12


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def share(value: float, beside: float | None = None) -> str:
    """A percentage, with enough digits to tell it from 0, from 100 and from `beside`."""
    decimals = max(1, 1 - math.floor(math.log10(value * 100))) if value > 0 else 1
    others = [100.0] if beside is None else [100.0, beside * 100]
    return _apart(value * 100, others, min(decimals, _MOST_DECIMALS)) + "%"


def exact_share(value: float) -> str:
    """A threshold, as it was set."""
    return f"{value * 100:.12g}%"


def points(value: float, beside: float | None = None) -> str:
    """A difference of two shares, in percentage points, with no unit."""
    others = [0.0] if beside is None else [0.0, beside * 100]
    return _apart(value * 100, others, 1).replace("-", "−")


def amount(value: float) -> str:
    """To four digits, but a whole number in full."""
    return (f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}").replace("-", "−")


def hours(value: float, beside: float | None = None) -> str:
    if value < 1 and (beside is None or beside >= 1) and round(value * 60) < 60:
        return counted(round(value * 60), "minute")
    text = _apart(value, [] if beside is None else [beside], 1)
    return f"{text} {'hour' if text == '1' else 'hours'}"


def exact_hours(value: float) -> str:
    return f"{value:.12g} {'hour' if value == 1 else 'hours'}"


def multiple(value: float, beside: float) -> str:
    return _apart(value, [beside], 2) + "×"


def listed(names: Sequence[str], most: int, quote: Callable[[str], str] = "“{}”".format) -> str:
    shown = ", ".join(map(quote, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def _apart(value: float, others: list[float], decimals: int) -> str:
    def misleads(other: float) -> bool:
        shown = round(value, decimals)
        return not math.isclose(value, other, rel_tol=1e-13) and (shown - other) * (value - other) <= 0

    while decimals < _MOST_DECIMALS and any(map(misleads, others)):
        decimals += 1
    return f"{value:,.{decimals}f}".rstrip("0").rstrip(".")
