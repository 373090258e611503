"""The narrowest rule that excuses one difference, as the values of the rule form."""

import math
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from pilot.core.comparison.differences import Difference, exact_number, unmatched_refs
from pilot.core.comparison.rules import spelled
from pilot.core.records.vocabulary import REF_LISTS
from pilot.runs.models import Run

_MOST_PAIRS = 100


def suggest(run: Run, difference: Difference) -> dict[str, Any]:
    """Pairs are filled in whatever the kind, for a reviewer who chooses another."""
    pairs = _pairs(run, difference)
    values = {"field": difference.field, "key": difference.key or "", "kind": "equivalent", "pairs": pairs}
    if len(pairs) > _MOST_PAIRS:
        return values | {"kind": "ignore", "pairs": []}
    if (gap := _gap(difference)) is not None:
        return values | {"kind": "tolerance", "absolute": repr(gap).removesuffix(".0")}
    return values


def _pairs(run: Run, difference: Difference) -> list[tuple[str, str]]:
    if difference.field == "status":  # as reported: a rule's statuses are translated when it is applied
        return [(run.current_status, run.shadow_status)]
    if difference.field in REF_LISTS:
        return list(dict.fromkeys(zip_longest(*unmatched_refs(difference.current, difference.shadow), fillvalue="")))
    return [(spelled(difference.current), spelled(difference.shadow))]


def _gap(difference: Difference) -> float | None:
    if difference.field not in ("fields", "attempt_count"):
        return None
    current, shadow = exact_number(difference.current), exact_number(difference.shadow)
    if current is None or shadow is None or not math.isfinite(gap := float(exact := abs(current - shadow))):
        return None
    return gap if Decimal(repr(gap)) >= exact else math.nextafter(gap, math.inf)
