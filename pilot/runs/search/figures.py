"""The runs behind each figure of readiness. A figure's link lists exactly what it counts."""

import time

from django.db.models import F, Min, OuterRef, Q
from django.db.models.lookups import Exact

from pilot.core.records.vocabulary import COMPARED, MISSING, Verdict
from pilot.core.times import DAY
from pilot.runs.evidence.gaps import hung_before_ns, unconfirmed_marks
from pilot.runs.evidence.reruns import rerun_marks
from pilot.runs.evidence.window import Window, window_of
from pilot.runs.models import Automation
from pilot.runs.models.measures import WAIVED, Measure
from pilot.runs.search.schemas import EvidenceFigure
from pilot.runs.search.streams import Stream, finds_one

_OF_COMPARED_RUNS = {
    "derived": Measure.DERIVED,
    "copies": Measure.COPY,
    "unlisted": Measure.UNLISTED_STATUS,
    "steps_on_current_alone": Measure.STEPS_ON_CURRENT_ALONE,
    "current_failed": Measure.CURRENT_FAILED,
    "both_failed": Measure.BOTH_FAILED,
}


def behind(figure: EvidenceFigure, automation: Automation, stream: Stream) -> list[Stream]:
    """`stream`, narrowed to that figure's runs."""
    now_ns = time.time_ns()
    window = window_of(automation, now_ns)

    def narrowed(verdicts: tuple[Verdict, ...], since_ns: int, *tests: Q) -> Stream:
        wanted = {verdict.value for verdict in verdicts}
        columns = {**stream.columns, "verdict": wanted & set(stream.columns.get("verdict", wanted))}
        return stream._replace(columns=columns, tests=[*stream.tests, *tests], times=[*stream.times, ("gte", since_ns)])

    match figure:
        case "missing" | "refused" | "waived":
            tests = [{"missing": _lacks(WAIVED), "refused": _has(Measure.REFUSED), "waived": ~_lacks(WAIVED)}[figure]]
            streams = [narrowed(MISSING, window.first_ns, *tests)]
            if window.cause != "cutover" and (times := window.compared.current_times()):
                skipped = Q(time_ns__lt=window.first_ns, current_ns__range=times)
                streams.append(narrowed((Verdict.MISSING_SHADOW,), times[0] - DAY, skipped, *tests))
            return streams
        case "passed_over":
            if window.cause == "cutover" or not (times := window.compared.current_times()):
                return [narrowed((), window.first_ns)]
            skipped = Q(time_ns__lt=window.first_ns, current_ns__range=times)
            return [
                narrowed((Verdict.MISMATCH,) if times[0] < window.first_ns else (), times[0] - DAY, skipped),
                narrowed((Verdict.EXCUSED,), times[0], skipped, _has(Measure.EXCUSED_SHADOW_FAILED)),
            ]
        case "unconfirmed":
            marks = unconfirmed_marks(automation.pk, window.first_ns)
            since_ns = marks.aggregate(oldest_ns=Min("time_ns"))["oldest_ns"] or now_ns
            return [narrowed(tuple(Verdict), since_ns, finds_one(marks.filter(run=OuterRef("pk"))))]
        case "pending":
            return [narrowed((Verdict.PENDING,), window.first_ns)]
        case "doubtful":
            return [narrowed((Verdict.PENDING,), window.first_ns, _has(Measure.DOUBTFUL))]
        case "overdue":
            before_ns = hung_before_ns(automation, now_ns)
            is_old = Q(first_ns__lt=before_ns) | Q(first_ns=None, time_ns__lt=before_ns)
            if window.cause == "cutover":
                is_in_flight = Q(shadow_version__isnull=False) & _lacks(Measure.SHADOW_RESULT)
                return [narrowed((Verdict.UNPAIRED, Verdict.PENDING), window.start_ns, is_old, is_in_flight)]
            return [narrowed((Verdict.PENDING,), window.first_ns, is_old | Q(deadline_ns__lte=now_ns))]
        case "undated":
            return [narrowed(COMPARED, window.start_ns, _has(Measure.UNDATED))]
        case "reruns":
            return [
                narrowed(tuple(Verdict), window.start_ns, finds_one(rerun_marks(window).filter(run=OuterRef("pk"))))
            ]
        case "failed_results":
            failed = _has(Measure.SHADOW_RESULT), _lacks(Measure.SHADOW_SUCCESS)
            return [narrowed(tuple(Verdict), window.start_ns, *failed)]
        case "match" | "excused" | "mismatch":
            return [narrowed((Verdict(figure),), window.start_ns, _is_evidence(window))]
        case "without_outputs":
            return [narrowed(COMPARED, window.start_ns, _is_evidence(window), _lacks(Measure.HAS_OUTPUT))]
    tests = [_has(_OF_COMPARED_RUNS[figure])] if figure in _OF_COMPARED_RUNS else []
    return [narrowed(COMPARED, window.start_ns, _is_evidence(window), *tests)]


def _is_evidence(window: Window) -> Q:
    return _lacks(Measure.UNDATED) & (Q() if window.version_ids is None else Q(shadow_version__in=window.version_ids))


def _has(measure: Measure) -> Q:
    return Q(Exact(F("measures").bitand(measure.value), measure.value))


def _lacks(measure: Measure) -> Q:
    return Q(Exact(F("measures").bitand(measure.value), 0))
