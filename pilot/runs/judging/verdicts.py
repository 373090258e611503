"""What a run comes to, from all its reports, its automation's criteria and the time. Nothing here reads or writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pilot.core.comparison.differences import VersionBridge
from pilot.core.comparison.history import SideHistory, history_of
from pilot.core.comparison.judge import Comparison, Report
from pilot.core.comparison.reruns import Rerun, find_reruns
from pilot.core.records.vocabulary import Side, Verdict
from pilot.runs.judging.criteria import Criteria
from pilot.runs.models.state import Refusal, RunReports

Version = tuple[str, str]  # a workflow, and its label
FindBridge = Callable[[int, Version, Version], VersionBridge | None]  # in a project, from the current side's


@dataclass(slots=True)
class Judgement:
    current: SideHistory
    shadow: SideHistory
    comparison: Comparison
    time_ns: int | None  # None: neither side has sent anything
    reruns: Sequence[Rerun]
    refusals: Sequence[Refusal]  # of the sides that have no result
    later_refusals: Sequence[Refusal]  # the last word of a side that has one
    is_doubtful: bool


def version_of(report: Report, automation_ref: str) -> Version:
    return report.document.get("workflow", automation_ref), report.document.get("workflow_version", "")


def judge_run(reports: RunReports, criteria: Criteria, now_ns: int, find_bridge: FindBridge) -> Judgement:
    judge = criteria.judge
    current, shadow = history_of(reports.current, judge), history_of(reports.shadow, judge)

    def compare(one: Report | None, other: Report | None, restarted_ns: int = 0) -> Comparison:
        def bridge() -> VersionBridge | None:
            assert one and other
            return find_bridge(criteria.project_id, version_of(one, criteria.ref), version_of(other, criteria.ref))

        return judge.compare(one, other, now_ns, bridge, restarted_ns)

    def mismatches(one: Report, other: Report) -> bool:
        return compare(one, other).verdict is Verdict.MISMATCH

    clock = shadow.judged or current.judged
    time_ns = clock.observed_ns if clock else None
    sides = {"current": current, "shadow": shadow}
    refusals = [one for one in reports.refusals if not sides[one.side].results]
    if refusals:
        is_shadow = any(refusal.side == Side.SHADOW for refusal in refusals)
        comparison = Comparison(Verdict.MISSING_SHADOW if is_shadow else Verdict.MISSING_CURRENT)
        time_ns = max(refusal.received_ns for refusal in refusals)
    elif shadow.judged and not current.judged and criteria.was_cut_over(shadow.judged.observed_ns):
        comparison = Comparison(Verdict.UNPAIRED)
    else:
        comparison = compare(current.judged, shadow.judged, max(current.restarted_ns, shadow.restarted_ns))

    is_doubtful = False
    if comparison.verdict is Verdict.PENDING and shadow.results:
        last = shadow.results[-1]
        is_doubtful = not judge.is_success(last) and (last is shadow.judged or not current.results)
        is_doubtful = is_doubtful or bool(current.results and mismatches(current.results[-1], last))
    if comparison.verdict is Verdict.PENDING and reports.refusals:  # it may have been how a rerun ended
        is_doubtful = is_doubtful or any(_may_end_a_rerun(one, sides[one.side]) for one in reports.refusals)
    reruns = find_reruns(current, shadow, judge, mismatches)
    later = [one for one in reports.refusals if _is_the_last_word(one, sides[one.side], reports.of(one.side))]
    return Judgement(current, shadow, comparison, time_ns, reruns, refusals, later, is_doubtful)


def _is_the_last_word(refusal: Refusal, side: SideHistory, reports: Sequence[Report]) -> bool:
    """Of a side that has ended. It may be a bad copy of the result, or a rerun that went wrong."""
    if not side.results or side.restarted_ns:
        return False
    return all(max(one.received_ns, one.row.imported_ns if one.row else 0) <= refusal.received_ns for one in reports)


def _may_end_a_rerun(refusal: Refusal, side: SideHistory) -> bool:
    """The new start is dated by the reporter's clock, which may be ahead. The last result's receipt is by ours."""
    return bool(side.restarted_ns) and min(side.restarted_ns, side.results[-1].received_ns) <= refusal.received_ns
