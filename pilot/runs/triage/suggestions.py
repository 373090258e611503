"""What would settle a difference: the narrowest rule that excuses it, or one word for two."""

import json
import math
from decimal import Decimal
from itertools import zip_longest
from typing import Any, NamedTuple

from pilot.core.comparison.differences import Difference, exact_number, unmatched_refs
from pilot.core.comparison.judge import Judge, Meaning
from pilot.core.comparison.rules import spelled
from pilot.core.records.statuses import folded_status
from pilot.core.records.vocabulary import REF_LISTS
from pilot.runs.models import Divergence, Run

_MOST_PAIRS = 100


class Translation(NamedTuple):
    word: str
    means: str
    patch: str  # of the automation's settings, as JSON


def translation_for(divergence: Divergence) -> Translation | None:
    """Where the cause is only two statuses, of which the lists do not say that they mean different things."""
    if [part["field"] for part in divergence.cause] != ["status"]:
        return None
    settings, [cause] = divergence.automation.settings, divergence.cause
    judge = Judge(settings.model_copy(update={"status_map": {}}))  # the cause's are translated already
    # A word that is on no list takes the other's place. Else the shadow's does.
    word, means = sorted(
        (cause["shadow"], cause["current"]), key=lambda one: judge.meaning(one) is not Meaning.UNLISTED
    )
    if judge.meaning(means) is Meaning.IN_FLIGHT or judge.meaning(word) not in (Meaning.UNLISTED, judge.meaning(means)):
        return None
    status_map = {
        old: means if folded_status(new) == folded_status(word) else new for old, new in settings.status_map.items()
    }
    if folded_status(word) not in map(folded_status, status_map):
        status_map[word] = means
    return Translation(word, means, json.dumps({"status_map": status_map}))


def suggest(run: Run, difference: Difference) -> dict[str, Any]:
    """Pairs are filled in whatever the kind, for a reviewer who chooses another."""
    pairs = _pairs(run, difference)
    values = {"field": difference.field, "key": difference.key or "", "kind": "equivalent", "pairs": pairs}
    judge = Judge(run.automation.settings)
    if (judge.meaning(run.current_status), judge.meaning(run.shadow_status)) == (Meaning.FAILURE, Meaning.SUCCESS):
        category = next((found.current for found in run.differences if found.field == "failure_category"), "")
        statuses = [(run.current_status, run.shadow_status)]
        return {"field": "status", "kind": "outcome", "pairs": statuses, "failure_category": category}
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
