"""What readiness is judged on, and what each check answers."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from pilot.core.rates import Rates
from pilot.core.segments import SegmentCounts
from pilot.core.settings import ComparisonSettings
from pilot.core.statistics.chance import NO_RUNS, Failures

__all__ = ["Check", "CheckName", "CheckState", "Facts", "Percentiles"]

COUNTED_UP_TO = 1000  # of runs that are not counted as they arrive; a figure that reaches it reads "or more"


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
    RERUNS = "reruns"
    OUTPUTS = "outputs"
    STATUSES = "statuses"
    SUCCESS_PATHS = "success_paths"
    HEALTH = "health"
    OUTCOMES = "outcomes"
    STEP_OUTCOMES = "step_outcomes"
    MEASURES = "measures"
    SEGMENTS = "segments"


class CheckState(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INSUFFICIENT = "insufficient"


@dataclass(frozen=True)
class Offer:
    """A change of settings that would be an honest answer to an unmet check, as `PATCH automations/{id}/` takes it."""

    label: str
    patch: dict[str, Any]


@dataclass(frozen=True)
class Check:
    """`figure` is what was found and `needs` what the policy asks, each in a few words. `advice` is the way through."""

    name: CheckName
    state: CheckState
    figure: str
    needs: str
    detail: str
    advice: str = ""
    offers: tuple[Offer, ...] = ()
    see: tuple[str, ...] = ()  # the runs behind it, as the filter `evidence` names them, or the page that mends it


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

    doubtful: int = 0  # pending, with a shadow that has failed, last results that mismatched, or a refused rerun
    refused: int = 0  # missing a side whose report was refused
    unconfirmed: int = 0  # a side's result stands, but its last report was refused
    waived: int = 0  # missing a side, and in none of the other figures
    skipped: int = 0  # of `missing_shadow`, those from before the evidence that lie among its dates
    passed_over: int = 0  # mismatches from before the evidence that lie among its dates, and were not run again
    undated: int = 0  # compared, but imported with no time, and so in no other figure
    label: str | None = None  # the shadow's version. None: there is no result yet, or all versions count
    recent_labels: tuple[str, ...] = ()  # of the shadow's results in the last grace period, and of its runs under way
    labels_in_window: int = 0
    are_results_too_old: bool = False  # the shadow has some, and all are from before the evidence began
    in_all_versions: Failures = NO_RUNS  # the window's mismatches among its compared runs, whatever their label

    # Of the compared runs.
    status_only: int = 0
    current_failed: int = 0  # final, and no success
    current_hung: int = 0
    failed_on_current_alone: int = 0  # of `current_failed`, those in which not both sides have a failure status
    shadow_failed: int = 0
    excused_current_failed: int = 0  # excused, with a failed current side and a shadow that succeeded
    excused_shadow_failed: int = 0  # the other way round
    derived: int = 0
    copies: int = 0
    without_outputs: int = 0
    are_outputs_constant: bool = False
    steps_on_current_alone: int = 0
    unlisted: int = 0  # with a status that is neither a success nor a failure
    unlisted_statuses: tuple[str, ...] = ()
    reruns: int = 0  # clean ones that hide an earlier result, and those in `replaced_by_other_labels`
    replaced_by_other_labels: int = 0  # wrong results of this version, in runs that are now another's
    streak_since_reruns: int = 0  # as `clean_streak`, were those mismatches
    clean_streak: int = 0  # later than every mismatch; counting may stop at the policy's min_clean_runs
    oldest_ns: int | None = None
    newest_ns: int | None = None
    timed: int = 0  # with a duration on both sides
    current_durations: Percentiles | None = None
    shadow_durations: Percentiles | None = None

    rates: Rates = field(default_factory=Rates)  # its steps and numbers only where the comparison is by rates
    segments: tuple[SegmentCounts, ...] = ()
    open_divergences: int = 0
    untried_fixes: int = 0
    step_count: int | None = None  # None: no workflow of the shadow has a recorded version
    unproven_steps: tuple[str, ...] = ()
    awaiting_versions: tuple[str, ...] | None = None  # None: no workflow of either side has one

    # Only while it is cut over.
    cut_over_ns: int | None = None
    newest_result_ns: int | None = None
    newest_results: Failures = NO_RUNS
    failed_in_a_row: int = 0  # the very newest of those
    approved_results: Failures = NO_RUNS
    newest_with_missing: Failures = NO_RUNS  # as `newest_results`, were each missing or refused result a failure
    never_ended: Failures = NO_RUNS  # in flight for more than max_run_hours, in a sample of its latest runs

    settings: ComparisonSettings = field(default_factory=ComparisonSettings)  # what an offer adds to
    sources_behind: tuple[str, ...] = ()  # by name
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
