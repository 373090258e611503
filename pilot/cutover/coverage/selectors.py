import time

from pydantic import Field

from pilot.core import bounds
from pilot.runs.evidence.segments import read_segments
from pilot.runs.evidence.window import window_of
from pilot.runs.models import Automation
from pilot.storage.transactions import read_snapshot
from pilot.web.api import Answer


class SegmentRow(Answer):
    """The bounds are one-sided 95% Clopper–Pearson bounds on its mismatch rate."""

    key: str
    value: str | None = Field(description="Null for the group that a key's values share past the first 100.")
    compared: int
    mismatches: int
    missing_shadow: int
    upper_bound: float
    lower_bound: float
    is_worse: bool = Field(description="It makes the check `segments` fail.")
    is_unseen: bool = Field(description="It makes that check insufficient.")


def segment_rows(automation: Automation) -> list[SegmentRow]:
    with read_snapshot():
        segments = read_segments(window_of(automation, time.time_ns()))
    settings = automation.settings
    return [
        SegmentRow(
            key=one.key,
            value=one.value or None,
            compared=one.compared,
            mismatches=one.mismatches,
            missing_shadow=one.missing_shadow,
            upper_bound=bounds.upper_bound(one.mismatches, one.compared),
            lower_bound=bounds.lower_bound(one.mismatches, one.compared),
            is_worse=one.is_worse(settings.policy.max_mismatch_rate, len(segments)),
            is_unseen=one.is_unseen(settings.sample_rate),
        )
        for one in segments
    ]


def most_telling(rows: list[SegmentRow]) -> list[SegmentRow]:
    """Those that hold the gate first, and then by how surely they mismatch."""
    return sorted(rows, key=lambda row: (not row.is_worse, not row.is_unseen, -row.lower_bound, -row.compared))
