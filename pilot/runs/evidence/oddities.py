"""Finds, among all automations, the few whose recent runs may be worth a look."""

from pilot.core.records.vocabulary import COMPARED, Verdict
from pilot.runs.models import Span
from pilot.storage import bulk

_COMPARED = " + ".join(f'"{verdict}"' for verdict in COMPARED)
_WITH_A_SHADOW = f"{_COMPARED} + {Verdict.MISSING_CURRENT} + {Verdict.UNPAIRED}"


def odd_automations(first_day: int) -> list[int]:
    """With an anomaly, with two sides that never pair, or with a last day on which the shadow is only missing."""
    rows = bulk.select(
        "SELECT automation_id FROM runs_runcount WHERE automation_id IN (SELECT id FROM runs_automation)"
        " AND span = %s AND bucket >= %s GROUP BY automation_id HAVING SUM(anomaly) > 0"
        f" OR (SUM(current_only) > 0 AND SUM(shadow_only) > 0 AND SUM({_COMPARED}) = 0)"
        " OR MAX(CASE WHEN missing_shadow > 0 THEN bucket END)"
        f" > MAX(CASE WHEN {_WITH_A_SHADOW} > 0 THEN bucket ELSE 0 END)",
        *(Span.DAY.value, first_day),
    )
    return [pk for (pk,) in rows]
