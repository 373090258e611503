"""Finds the results that a run's verdict no longer shows, and that readiness must still count."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from pilot.core.comparison.history import SideHistory, moment_of, tells_more_fully
from pilot.core.comparison.judge import Judge, Report
from pilot.core.records.vocabulary import Side

RerunKind = Literal["rerun", "conflict", "ran_twice"]
Mismatches = Callable[[Report, Report], bool]  # given as the current side and as the shadow

_MOST_CURRENT_RESULTS = 20  # the newest, which bounds the work for a run id that is used again and again


class Rerun(NamedTuple):
    """`kind` is None for a wrong result that was replaced under another label, which is no anomaly of the run."""

    kind: RerunKind | None
    side: Side
    earlier: Report


def find_reruns(current: SideHistory, shadow: SideHistory, judge: Judge, mismatches: Mismatches) -> list[Rerun]:
    """Of each kind and label, the one whose earlier result is the newest."""
    if len(current.results) < 2 and not shadow.has_earlier_results:
        return []
    currents, shadows = _distinct(current.results, judge), _distinct(shadow.results, judge)
    found = [
        *(Rerun("conflict", Side.CURRENT, earlier) for earlier in _conflicts(currents, mismatches)),
        *(Rerun("conflict", Side.SHADOW, earlier) for earlier in _conflicts(shadows, mismatches)),
        *_ran_twice(current, shadow),
    ]
    newest = {(rerun.kind, rerun.side, rerun.earlier.label): rerun for rerun in found}
    against = current.results[-_MOST_CURRENT_RESULTS:]
    for kind, earlier in _replaced(shadows, shadow.judged):
        key = (kind, Side.SHADOW, earlier.label)
        # An undated result stands first, but is dated at receipt, which may be the latest time of all.
        is_newer = key not in newest or earlier.observed_ns > newest[key].earlier.observed_ns
        if is_newer and against and all(mismatches(result, earlier) for result in against):
            newest[key] = Rerun(kind, Side.SHADOW, earlier)
    for earlier in _successes_tried_again(shadows, judge):
        key = ("rerun", Side.SHADOW, earlier.label)
        is_newer = key not in newest or earlier.observed_ns > newest[key].earlier.observed_ns
        if is_newer and against and all(mismatches(result, _at_attempt_of(result, earlier)) for result in against):
            newest[key] = Rerun("rerun", Side.SHADOW, earlier)
    return list(newest.values())


def _distinct(results: Sequence[Report], judge: Judge) -> list[Report]:
    """Without those that the next or the last of their label tells more fully."""
    kept: list[Report] = []
    last: dict[str, Report] = {}
    following: dict[str, Report] = {}
    for report in reversed(results):
        later = (following[report.label], last[report.label]) if report.label in last else ()
        if not any(tells_more_fully(fuller, report, judge) for fuller in later):
            kept.append(report)
            following[report.label] = report
            last.setdefault(report.label, report)
    return kept[::-1]


def _is_a_tie(earlier: Report, later: Report) -> bool:
    """The rows of one import stand in an order, so they never tie."""
    is_one_import = earlier.row and later.row and earlier.row.import_id == later.row.import_id
    return (moment_of(earlier), earlier.attempt) == (moment_of(later), later.attempt) and not is_one_import


def _conflicts(results: list[Report], mismatches: Mismatches) -> Iterator[Report]:
    for earlier, later in pairwise(results):
        if _is_a_tie(earlier, later) and mismatches(earlier, later):
            # Under two labels, the doubt falls on both.
            yield from (later, earlier)


def _replaced(results: list[Report], judged: Report | None) -> Iterator[tuple[RerunKind | None, Report]]:
    """Newest first. A result that is followed only by higher attempts was retried, not replaced."""
    later: defaultdict[str, list[Report]] = defaultdict(list)
    for report in reversed(results):
        of_its_label = later[report.label]
        if any(other.attempt <= report.attempt and not _is_a_tie(report, other) for other in reversed(of_its_label)):
            yield "rerun", report
        elif not of_its_label and judged and judged.label != report.label:
            yield None, report
        of_its_label.append(report)


def _successes_tried_again(results: list[Report], judge: Judge) -> Iterator[Report]:
    """Newest first. No engine retries a success, but some raise the attempt when a person clears a job."""
    highest: dict[str, int] = {}
    for report in reversed(results):
        if judge.is_success(report) and highest.get(report.label, 0) > report.attempt:
            yield report
        highest[report.label] = max(highest.get(report.label, 0), report.attempt)


def _at_attempt_of(other: Report, report: Report) -> Report:
    """Its lower attempt alone does not make an earlier result wrong."""
    return report._replace(document={**report.document, "attempt_count": other.document.get("attempt_count")})


def _ran_twice(current: SideHistory, shadow: SideHistory) -> Iterator[Rerun]:
    allowed = max(len({report.trace_id for report in current.results} - {""}), 1)
    by_label: defaultdict[str, dict[str, Report]] = defaultdict(dict)
    for report in shadow.results:
        if report.trace_id:
            by_label[report.label].pop(report.trace_id, None)  # so that they stand in the order that they ended
            by_label[report.label][report.trace_id] = report
    for traces in by_label.values():
        if len(traces) > allowed:
            yield Rerun("ran_twice", Side.SHADOW, list(traces.values())[-allowed - 1])
