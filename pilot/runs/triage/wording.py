"""Causes and rules in a line of plain text."""

from typing import Any

from pilot.core.comparison.rules import ComparisonRule, spelled
from pilot.runs.models import Divergence

_NAMED_PARTS = 3
_KEYED = {"steps": "step", "fields": "field"}


def subject_text(field: str, key: str | None) -> str:
    if field in _KEYED:
        return f"{_KEYED[field]} {key}" if key else f"every {_KEYED[field]}"
    return field.replace("_", " ")


def part_text(part: dict[str, Any]) -> str:
    subject = subject_text(part["field"], part["key"])
    return f"{subject} {_pair_text(part['current'], part['shadow'])}" if "current" in part else subject


def cause_text(divergence: Divergence) -> str:
    if divergence.signature == Divergence.OVERFLOW:
        return f"other causes, past the first {Divergence.LIMIT:,}"
    return _first_few([part_text(part) for part in divergence.cause])


def rule_text(rule: ComparisonRule) -> str:
    subject = subject_text(rule.field, rule.key)
    if rule.kind == "ignore":
        return f"ignore {subject}"
    if rule.kind == "outcome":
        category = f", with the category {rule.failure_category}" * bool(rule.failure_category)
        return f"the current side was at fault: {_first_few([_pair_text(*pair) for pair in rule.pairs])}{category}"
    if rule.kind == "equivalent":
        return f"{subject}: allow {_first_few([_pair_text(*pair) for pair in rule.pairs])}"
    bounds = [f"{rule.absolute:.12g}"] if rule.absolute is not None else []
    bounds += [f"{rule.relative * 100:.12g}%"] if rule.relative is not None else []
    return f"{subject}: allow a gap of up to {' or '.join(bounds)}"


def _pair_text(current: Any, shadow: Any) -> str:
    return f"{spelled(current) or '(none)'} → {spelled(shadow) or '(none)'}"


def _first_few(texts: list[str]) -> str:
    more = len(texts) - _NAMED_PARTS
    return "; ".join(texts[:_NAMED_PARTS]) + (f"; and {more:,} more" if more > 0 else "")
