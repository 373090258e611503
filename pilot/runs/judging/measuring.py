"""What is counted of a judged run: its measures, the hash of its outputs, and the marks that need its history."""

from functools import lru_cache
from typing import get_args

from pydantic_core import to_json

from pilot.core.comparison.judge import Judge, Meaning, Report
from pilot.core.comparison.reruns import RerunKind
from pilot.core.comparison.substance import is_a_copy, output_hash
from pilot.core.records.vocabulary import MISSING, Origin, Side, Verdict
from pilot.runs.judging.verdicts import Judgement
from pilot.runs.models import MarkKind
from pilot.runs.models.measures import CLEAN, COMPARED, SCHEME, Measure
from pilot.runs.models.state import RunState

RowMark = tuple[int, str, int | None]  # a kind, a key, and the time of the newest earlier result
RERUN_KINDS = get_args(RerunKind)

# Plain numbers, as arithmetic on flags is slow.
_BIT = {measure.column: measure.value for measure in Measure}
_CLEAN, _COMPARED = CLEAN.value, COMPARED.value
_OF_CURRENT = {
    Meaning.IN_FLIGHT: 0,
    Meaning.SUCCESS: _BIT["current_succeeded"],
    Meaning.FAILURE: _BIT["current_failed"],
    Meaning.UNLISTED: _BIT["current_failed"] | _BIT["unlisted_status"],
}
_OF_SHADOW = {
    Meaning.IN_FLIGHT: 0,
    Meaning.SUCCESS: 0,
    Meaning.FAILURE: _BIT["shadow_failed"],
    Meaning.UNLISTED: _BIT["shadow_failed"] | _BIT["unlisted_status"],
}
_WAIVED: dict[str, int] = {
    Verdict.MISSING_SHADOW: _BIT["waived_shadow"],
    Verdict.MISSING_CURRENT: _BIT["waived_current"],
}
_OF_EXCUSED = {
    (Meaning.FAILURE, Meaning.SUCCESS): _BIT["excused_current_failed"],
    (Meaning.SUCCESS, Meaning.FAILURE): _BIT["excused_shadow_failed"],
}


def measure(run: RunState, judged: Judgement, judge: Judge, other_marks: list[RowMark]) -> None:
    """Its verdict and anomalies are set already."""
    current, shadow = judged.current.judged, judged.shadow.judged
    measures = _BIT[run.verdict]
    if run.anomaly_kinds:
        measures |= _BIT["anomaly"]
    if is_waived := run.waiver_id is not None and run.verdict in _WAIVED:
        measures |= _WAIVED[run.verdict]
    elif judged.refusals:
        measures |= _BIT["refused"]
    if judged.is_doubtful:
        measures |= _BIT["doubtful"]
    if bool(current) != bool(shadow):
        measures |= _BIT["current_only" if current else "shadow_only"]
    # A refusal dates its run at receipt, which is not when the shadow ran.
    if shadow and judge.is_final(shadow) and not shadow.is_undated and not judged.refusals:
        measures |= _BIT["shadow_result"] | _BIT["shadow_success"] * judge.is_success(shadow)
    run.output_hash = None
    if current and shadow and measures & _COMPARED:
        run.output_hash = output_hash(current, shadow, judge)
        measures |= _of_a_pair(run, current, shadow, judge)
    run.scheme, run.measures = SCHEME, measures
    marks = _marks(run, judged, judge) if judged.reruns or measures & _BIT["unlisted_status"] else []
    marks += other_marks
    if judged.later_refusals and run.verdict not in MISSING:
        newest = dict(sorted((one.side, one.received_ns) for one in judged.later_refusals))
        marks += [(MarkKind.UNCONFIRMED.value, side, time_ns) for side, time_ns in newest.items()]
    if is_waived:
        marks.append((MarkKind.WAIVED.value, str(run.waiver_id), None))
    run.marks_json = to_json(marks).decode() if marks else None


def _of_a_pair(run: RunState, current: Report, shadow: Report, judge: Judge) -> int:
    measures = _of_endings(judge, run.current_status, run.shadow_status, run.verdict)
    if current.is_undated or shadow.is_undated:
        measures |= _BIT["undated"]
    if run.status_only:
        measures |= _BIT["status_only"]
    if run.output_hash is not None:
        measures |= _BIT["has_output"]
    if shadow.origin != Origin.POSTED:
        return measures | _BIT["derived"]
    if is_a_copy(current, shadow):
        measures |= _BIT["copy"]
    if "steps" in current.document and "steps" not in shadow.document and not judge.ignores("steps"):
        measures |= _BIT["steps_on_current_alone"]
    return measures


@lru_cache(maxsize=256)
def _of_endings(judge: Judge, current_status: str, shadow_status: str, verdict: str) -> int:
    meanings = judge.meaning(current_status), judge.meaning(shadow_status)
    return (
        _OF_CURRENT[meanings[0]]
        | _OF_SHADOW[meanings[1]]
        | _BIT["both_failed"] * (meanings[0] is meanings[1] is Meaning.FAILURE)
        | (_OF_EXCUSED.get(meanings, 0) if verdict == Verdict.EXCUSED else 0)
    )


def _marks(run: RunState, judged: Judgement, judge: Judge) -> list[RowMark]:
    earlier: dict[tuple[int, str], int] = {}
    label = judged.shadow.judged.label if judged.shadow.judged else ""
    is_clean_evidence = run.measures & _CLEAN and not run.measures & _BIT["undated"]
    for rerun in judged.reruns:
        its_label = rerun.earlier.label if rerun.side is Side.SHADOW else label
        for kind in [MarkKind.RERUN] * bool(is_clean_evidence) + [MarkKind.REPLACED] * (its_label != label):
            earlier[kind.value, its_label] = max(earlier.get((kind, its_label), 0), rerun.earlier.observed_ns)
    marks: list[RowMark] = [(*key, time_ns) for key, time_ns in sorted(earlier.items())]
    if run.measures & _BIT["unlisted_status"]:
        statuses = (run.current_status, run.shadow_status)
        unlisted = {judge.translated(status) for status in statuses if judge.meaning(status) is Meaning.UNLISTED}
        marks += [(MarkKind.UNLISTED_STATUS.value, status, None) for status in sorted(unlisted)]
    return marks
