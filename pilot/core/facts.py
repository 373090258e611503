"""What readiness is judged on, and what each check answers."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

__all__ = ["Check", "CheckName", "CheckState", "Facts", "Percentiles"]

COUNTED_UP_TO = 1000  # of runs that no tally counts; a figure that reaches it reads "or more"


class CheckName(StrEnum):
    AGREEMENT = "agreement"
    COVERAGE = "coverage"
    SETTLED = "settled"
    DIVERGENCES = "divergences"
    SOURCE = "source"
    STEPS = "steps"
    FAILURE_PATHS = "failure_paths"
    SOAK = "soak"
    FRESHNESS = "freshness"
    REWRITES = "rewrites"
    DURATION = "duration"


class CheckState(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INSUFFICIENT = "insufficient"


@dataclass(frozen=True)
class Check:
    """`figure` is what was found and `needs` what the policy asks, each in a few words."""

    name: CheckName
    state: CheckState
    figure: str
    needs: str
    detail: str


class Percentiles(NamedTuple):
    p50_ms: float
    p95_ms: float


@dataclass(frozen=True, kw_only=True)
class Facts:
    """One automation's runs since its evidence began. The defaults describe one that has none."""

    now_ns: int
    matches: int = 0
    excused: int = 0
    mismatches: int = 0
    missing_shadow: int = 0
    missing_current: int = 0
    pending: int = 0
    overdue: int = 0  # pending, and past their grace
    hung: int = 0  # pending for longer than the policy's max_run_hours

    # Of the compared runs.
    status_only: int = 0
    current_failed: int = 0
    derived: int = 0
    clean_streak: int = 0  # later than every mismatch; counting may stop at the policy's min_clean_runs
    oldest_ns: int | None = None
    newest_ns: int | None = None
    timed: int = 0  # with a duration on both sides
    current_durations: Percentiles | None = None
    shadow_durations: Percentiles | None = None

    open_divergences: int = 0
    untried_fixes: int = 0
    step_count: int | None = None  # None: no workflow of the shadow has a recorded version
    unproven_steps: tuple[str, ...] = ()
    awaiting_versions: tuple[str, ...] | None = None  # None: no workflow of either side has one

    is_rejudging: bool = False
    is_cut_over: bool = False
    is_sandbox: bool = False
    derives_shadow: bool = False

    @property
    def compared(self) -> int:
        return self.matches + self.excused + self.mismatches

    @property
    def missing(self) -> int:
        return self.missing_shadow + self.missing_current

    @property
    def coverage(self) -> float | None:
        return self.compared / (self.compared + self.missing) if self.compared or self.missing else None
