"""Finds what differs between two observations.

It works on documents: an observation as JSON, with defaults left out. That is how they are stored, so judging a run
again needs no validation.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from pilot.core.comparison.steps import outline, step_outcomes
from pilot.core.records.vocabulary import REF_LISTS

Document = dict[str, Any]
Excuse = Literal["rule", "version", "divergence", "chance"]

_NUMBER = re.compile(r"-?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d{1,4})?", re.ASCII)


class Difference(NamedTuple):
    """`key` is the StepId for `steps`, the key for `fields`, and otherwise None."""

    field: str
    key: str | None
    current: Any
    shadow: Any
    excused_by: Excuse | None = None
    rule_id: int | None = None


@dataclass(frozen=True)
class VersionBridge:
    """From the current side's version to the shadow's: the steps it adds, and its declared renames, old to new."""

    added: frozenset[str]
    renamed: Mapping[str, str]


def with_step_map(bridge: VersionBridge | None, step_map: Mapping[str, str], shadow: Document) -> VersionBridge | None:
    """With the map's pairs as renames. A pair rests where the shadow reports the current side's id instead."""
    if not step_map:
        return bridge
    reported = {step["step_id"] for step in shadow.get("steps", ())}
    pairs = {old: new for new, old in step_map.items() if new in reported or old not in reported or old in step_map}
    if bridge is None:
        return VersionBridge(frozenset(), pairs)
    taken = set(pairs.values())
    return VersionBridge(bridge.added - taken, {o: n for o, n in bridge.renamed.items() if n not in taken} | pairs)


def under_new_ids(outcomes: dict[str, Any], bridge: VersionBridge | None) -> dict[str, Any]:
    if bridge is None or not bridge.renamed:
        return outcomes
    renamed = {bridge.renamed.get(step_id, step_id): outcome for step_id, outcome in outcomes.items()}
    # A run that reports a step under both ids does not fit its version. Merging them would hide one.
    return renamed if len(renamed) == len(outcomes) else outcomes


def exact_number(value: Any) -> Decimal | None:
    """The value of a number, or of text that spells one as JSON does, or `bc` (.5). `007` is an id, not seven."""
    if isinstance(value, str):
        return Decimal(value) if _NUMBER.fullmatch(value) else None
    return None if value is None or isinstance(value, bool) else Decimal(repr(value))


def same_value(current: Any, shadow: Any) -> bool:
    """Absent, null and "" are alike. Two strings compare as text; a number or boolean also equals its spelling."""
    if current in (None, "") or shadow in (None, ""):
        return current in (None, "") and shadow in (None, "")
    if type(current) is type(shadow):
        return bool(current == shadow)
    if isinstance(current, bool) or isinstance(shadow, bool):
        return str(current).lower() == str(shadow).lower()
    return exact_number(current) == exact_number(shadow)


def unmatched_refs(current: list[str], shadow: list[str]) -> tuple[list[str], list[str]]:
    """What the shadow lacks, and what it has extra, counting repeats."""
    had, got = Counter(current), Counter(shadow)
    return list((had - got).elements()), list((got - had).elements())


def scalar_differences(current: Document, shadow: Document) -> Iterator[Difference]:
    for field, default in (("failure_category", ""), ("attempt_count", 0)):
        if current.get(field) != shadow.get(field):
            yield Difference(field, None, current.get(field, default), shadow.get(field, default))


def ref_differences(current: Document, shadow: Document, fields: tuple[str, ...] = REF_LISTS) -> Iterator[Difference]:
    for field in fields:
        had, got = current.get(field), shadow.get(field)
        if had != got and Counter(had) != Counter(got):
            yield Difference(field, None, had or [], got or [])


def field_differences(current: Document, shadow: Document) -> Iterator[Difference]:
    had, got = current.get("fields", {}), shadow.get("fields", {})
    for key in had | got:
        if not same_value(had.get(key), got.get(key)):
            yield Difference("fields", key, had.get(key), got.get(key))


def step_differences(
    current: Document, shadow: Document, find_bridge: Callable[[], VersionBridge | None]
) -> Iterator[Difference]:
    if "steps" not in current or "steps" not in shadow:
        return
    bridge = find_bridge()
    if bridge is None and outline(current) == outline(shadow):  # the common case, at a fraction of the cost
        return
    had, got = under_new_ids(step_outcomes(current), bridge), step_outcomes(shadow)
    if had == got:
        return
    for step_id in had | got:
        before, after = had.get(step_id), got.get(step_id)
        if before != after:
            is_new = before is None and bridge is not None and step_id in bridge.added
            yield Difference(
                "steps",
                step_id,
                before.as_json() if before else None,
                after.as_json() if after else None,
                "version" if is_new else None,
            )
