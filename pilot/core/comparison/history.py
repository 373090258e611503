"""Puts the reports of one side in order, whatever order they came in, and says which one it is judged by."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pilot.core.comparison.differences import same_value
from pilot.core.comparison.judge import Judge, Report
from pilot.core.comparison.steps import outline
from pilot.core.records.vocabulary import REF_LISTS, Origin


class SideHistory(NamedTuple):
    judged: Report | None = None
    results: Sequence[Report] = ()  # the final reports that stand, oldest first
    corrected: Sequence[Report] = ()  # those whose place a later import has taken
    restarted_ns: int = 0  # when it began again after its last result, if it is in flight now

    @property
    def has_earlier_results(self) -> bool:
        """Than the report that it is judged by."""
        return bool(self.results) and self.results[0] is not self.judged


NO_REPORTS = SideHistory()


def history_of(reports: Sequence[Report], judge: Judge) -> SideHistory:
    if not reports:
        return NO_REPORTS
    if len(reports) == 1:
        return SideHistory(reports[0], reports if judge.is_final(reports[0]) else ())
    # A posted report beats all that the durable engine made. Of those, each takes the place of the last.
    posted = [report for report in reports if report.origin == Origin.POSTED]
    if not posted:
        return history_of([max(reports, key=lambda report: (report.revision, _rank(report, judge)))], judge)

    corrected = _corrected(posted, judge)
    standing = sorted((r for r in posted if r.digest not in corrected), key=lambda report: _rank(report, judge))
    finals = [place for place, report in enumerate(standing) if judge.is_final(report)]
    after_the_last = standing[finals[-1] + 1 :] if finals else []
    return SideHistory(
        judged=standing[-1],
        results=[standing[place] for place in finals],
        corrected=list(corrected.values()),
        restarted_ns=after_the_last[0].observed_ns if after_the_last else 0,
    )


def moment_of(report: Report) -> int:
    """Its time, for putting it in order. What has none cannot be shown to be later than what has."""
    return 0 if report.is_undated else report.observed_ns


def _rank(report: Report, judge: Judge) -> tuple[int, ...]:
    document = report.document
    told = sum(len(document.get(part, ())) for part in ("steps", *REF_LISTS))
    told += sum(value not in (None, "") for value in document.get("fields", {}).values())
    return (
        moment_of(report),
        report.attempt,
        judge.is_final(report),
        *((report.row.import_id, report.row.position) if report.row else (0, 0)),
        not judge.is_success(report),
        told,
        report.digest,
    )


def _corrected(reports: Sequence[Report], judge: Judge) -> dict[int, Report]:
    """By digest. An imported result corrects what came before it at its own time, and rows that have no time."""
    newest_at: dict[int, Report] = {}
    for report in reports:
        if report.row and judge.is_final(report):
            rival = newest_at.setdefault(moment_of(report), report)
            if _import_of(report) > _import_of(rival):
                newest_at[moment_of(report)] = report
    if not newest_at:
        return {}
    newest, newest_undated = max(newest_at.values(), key=_import_of), newest_at.get(0)

    def is_corrected(report: Report) -> bool:
        if report.is_undated:
            return _import_of(newest) > _import_of(report)
        if report.only_imported and newest_undated and _import_of(newest_undated) > _import_of(report):
            return True
        tied = newest_at.get(report.observed_ns)
        if tied is None or tied.row is None or tied.row.import_id <= _import_of(report):
            return False
        return report.only_imported or report.received_ns < tied.row.imported_ns

    return {report.digest: report for report in reports if is_corrected(report)}


def _import_of(report: Report) -> int:
    return report.row.import_id if report.row else 0


def tells_more_fully(fuller: Report, report: Report, judge: Judge) -> bool:
    """Whether `fuller` is the same result, with at most more fields, refs or steps."""
    had, has = report.document, fuller.document
    fields = has.get("fields", {})
    return (
        judge.have_one_status(report, fuller)
        and (report.attempt, report.label) == (fuller.attempt, fuller.label)
        and had.get("failure_category") == has.get("failure_category")
        and all(
            value in (None, "") or same_value(value, fields.get(key)) for key, value in had.get("fields", {}).items()
        )
        and all(Counter(had[name]) <= Counter(has.get(name)) for name in REF_LISTS if name in had)
        and Counter(outline(had)) <= Counter(outline(has))
    )
