"""Columns that were meant to be a key. Dropped, they would hide a difference, and the run would pass for a match."""

from collections.abc import Container
from difflib import get_close_matches
from functools import lru_cache

from pilot.formats.reports.keys import NESTED_KEYS, fold, shown

_NESTED = {fold(key): key for key in NESTED_KEYS}
_SCALAR = {fold(key): key for key in ("attempt_count", "failure_category", "observed_at")}


def near_miss(column: str, present: Container[str], *, is_nested: bool = False) -> str | None:
    """What to say of a dropped column that is nearly a key, unless the row has that key too."""
    key = nearest_key(column, is_nested)
    if key is None or key in present:
        return None
    name = shown(column, "COLUMN")
    remedy = "rename it" if key in NESTED_KEYS else f"read it with --map {name}={key}"
    return f"is nearly {key}; {remedy}, or drop it with --map {name}="


@lru_cache(maxsize=1024)
def nearest_key(column: str, is_nested: bool = False) -> str | None:
    prefix, _, name = column.partition(".")
    if name and (meant := get_close_matches(fold(prefix), ["fields", "tags"], 1, 0.8)):
        return f"{meant[0]}.{shown(name, 'NAME')}"
    # A list or an object is seldom there by chance, so its name may be further off.
    keys, cutoff = (_NESTED, 0.8) if is_nested else (_SCALAR, 0.9)
    return next((keys[found] for found in get_close_matches(fold(column), keys, 1, cutoff)), None)
