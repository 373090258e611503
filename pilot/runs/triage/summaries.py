"""When a divergence's runs happened, and where they first went apart. A page costs a fixed number of queries."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_core import from_json

from pilot.core.comparison.steps import step_outcomes
from pilot.core.segments import Explanation
from pilot.core.times import DAY, day_label
from pilot.runs.models import Divergence, Span
from pilot.runs.triage.explaining import explained_by
from pilot.storage import bulk

TREND_DAYS = 14
_ITS_RUNS = "FROM runs_run r WHERE r.divergence_id = d.id"


@dataclass(frozen=True)
class Summary:
    divergence: Divergence
    first_ns: int | None
    last_ns: int | None
    newest_run_id: int | None
    first_step: str | None
    trend: list[tuple[str, dict[str, int]]]  # each day in UTC, oldest first, with its runs by verdict
    explained_by: list[Explanation]

    @property
    def is_overflow(self) -> bool:
        return self.divergence.signature == Divergence.OVERFLOW

    @property
    def has_recurred(self) -> bool:
        return self.divergence.state == Divergence.State.OPEN and self.divergence.recurrences > 0


def summarize(listed: Sequence[Divergence], days: int = TREND_DAYS) -> list[Summary]:
    if not listed:
        return []
    seen = {
        pk: ends
        for pk, *ends in bulk.select(
            f"SELECT d.id, (SELECT MIN(r.time_ns) {_ITS_RUNS}), (SELECT MAX(r.time_ns) {_ITS_RUNS}),"
            f" (SELECT r.id {_ITS_RUNS} ORDER BY r.time_ns DESC, r.id DESC LIMIT 1)"
            " FROM runs_divergence d WHERE d.id IN ({})",
            [divergence.pk for divergence in listed],
        )
    }
    places = _step_places([seen[one.pk][2] for one in listed if len(_steps_of(one)) > 1])
    trends, tags = _trends(listed, days), explained_by(listed)
    summaries = []
    for divergence in listed:
        first_ns, last_ns, run_id = seen[divergence.pk]
        first_step = _earliest(_steps_of(divergence), places[run_id])
        summaries.append(
            Summary(divergence, first_ns, last_ns, run_id, first_step, trends[divergence.pk], tags[divergence.pk])
        )
    return summaries


def _steps_of(divergence: Divergence) -> list[str]:
    return [part["key"] for part in divergence.cause if part["field"] == "steps"]


def _step_places(run_ids: list[int]) -> dict[int, list[tuple[int, str]]]:
    """For each run, its steps with their places in the order that either side finished them."""
    places: dict[int, list[tuple[int, str]]] = defaultdict(list)
    if run_ids:
        for run_id, document in bulk.select(
            "SELECT r.id, o.document_json FROM runs_run r JOIN runs_observation o ON o.run_id = r.id"
            " WHERE r.id IN ({}) AND o.digest IN (r.current_digest, r.shadow_digest) ORDER BY o.side",
            run_ids,
        ):
            places[run_id] += enumerate(step_outcomes(from_json(document)))
    return places


def _earliest(differing: list[str], places: list[tuple[int, str]]) -> str | None:
    """Of equal places, the current side's wins."""
    wanted = set(differing)
    found = [placed for placed in places if placed[1] in wanted]
    return min(found, key=lambda placed: placed[0])[1] if found else next(iter(differing), None)


def _trends(listed: Sequence[Divergence], days: int) -> dict[int, list[tuple[str, dict[str, int]]]]:
    today = time.time_ns() // DAY
    shown = range(today - days + 1, today + 1)
    counts = {one.pk: {day: {"mismatch": 0, "excused": 0} for day in shown} for one in listed}
    for pk, day, excused, mismatch in bulk.select(
        "SELECT divergence_id, bucket, excused, mismatch FROM runs_divergencecount"
        " WHERE automation_id IN ({}) AND span = %s AND bucket >= %s AND divergence_id IN ({})",
        *({divergence.automation_id for divergence in listed}, Span.DAY.value, shown[0], list(counts)),
    ):
        of_the_day = counts[pk][min(day, today)]  # a reporter's clock may run ahead
        of_the_day["excused"] += excused
        of_the_day["mismatch"] += mismatch
    labels = [day_label(day) for day in shown]
    return {pk: list(zip(labels, by_day.values(), strict=True)) for pk, by_day in counts.items()}
