"""Stores observations, and the fact that some were refused. Each function takes one batch, in a write transaction."""

from collections.abc import Container, Iterable, Mapping, Sequence

from django.db.models import F

from pilot.core.comparison.history import history_of
from pilot.core.comparison.judge import ImportedRow, Report, digest_of
from pilot.core.records.keys import RunKey
from pilot.core.records.refusals import RunSide
from pilot.core.records.vocabulary import Origin
from pilot.runs.ingest.prepared import PreparedReport
from pilot.runs.judging.batch import RunBatch
from pilot.runs.judging.criteria import known_automations
from pilot.runs.models import Automation, Divergence, ImportedReport, RefusedReport, StoredObservation
from pilot.runs.models.state import OpenRun, Refusal, RunState
from pilot.storage import bulk

_POSTED = Origin.POSTED.value
_COLUMNS = ("run_id", "side", "document_json", "observed_ns", "digest", "origin", "revision", "received_ns")


class ObservationBatch:
    """Opens the runs that some observations name. Add each one, then store them all."""

    def __init__(self, batch: Sequence[PreparedReport], other_runs: Iterable[RunKey] = ()) -> None:
        self.runs, self.entries = RunBatch.for_keys([*(one.key for one in batch if one.key), *other_runs])
        self._new: list[tuple[RunState, Report, str]] = []  # each with its document's JSON
        self._now_posted_too: list[tuple[int, int, int]] = []
        self._imported: dict[tuple[OpenRun, int], ImportedRow] = {}
        self._answered: list[tuple[int, str, int]] = []  # refusals, by their run, side and source

    def run_of(self, prepared: PreparedReport) -> OpenRun:
        assert prepared.key
        return self.entries[prepared.key]

    def add_posted(self, prepared: PreparedReport, origin: str = _POSTED, revision: int = 0) -> None:
        entry = self.run_of(prepared)
        reports = entry.reports.of(prepared.document["side"])
        report = Report(
            prepared.document, prepared.observed_ns, prepared.digest, origin, revision, prepared.received_ns
        )
        if not reports or (place := _place_of(prepared.digest, reports)) is None:
            reports.append(report)
            self._new.append((entry.run, report, prepared.document_json))
        elif not prepared.has_time and origin == _POSTED and self._is_said_anew(reports[place], prepared):
            digest = digest_of(f"{prepared.digest}:{prepared.received_ns}".encode())
            if _place_of(digest, reports) is None:
                self.add_posted(prepared._replace(digest=digest))
        elif reports[place].only_imported and prepared.has_time:
            reports[place] = reports[place]._replace(only_imported=False, received_ns=prepared.received_ns)
            self._now_posted_too.append((prepared.received_ns, entry.run.id, prepared.digest))
        if entry.reports.refusals and origin == _POSTED:
            self._answer_refusals(entry, report)

    def add_imported(self, prepared: PreparedReport, row: ImportedRow) -> None:
        entry = self.run_of(prepared)
        reports = entry.reports.of(prepared.document["side"])
        if (place := _place_of(prepared.digest, reports)) is None:
            arrival = (prepared.received_ns, True, row)
            reports.append(Report(prepared.document, prepared.observed_ns, prepared.digest, _POSTED, 0, *arrival))
            self._new.append((entry.run, reports[-1], prepared.document_json))
        else:  # two imports that run at once may arrive here in either order
            reports[place] = reports[place]._replace(row=max(reports[place].row or row, row))
        self._imported[entry, prepared.digest] = row
        if entry.reports.refusals:
            self._answer_refusals(entry, reports[-1 if place is None else place], row.import_id)

    def store(self, *, derive: bool = True) -> int:
        """Judges the runs, and returns how many of the observations were new."""
        self.runs.settle(derive=derive)
        rows = [
            (run.id, report.document["side"], document_json, *report[1:6], report.only_imported or None)
            for run, report, document_json in self._new
        ]
        bulk.insert(StoredObservation, (*_COLUMNS, "only_imported"), rows)
        posted = "UPDATE runs_observation SET only_imported = NULL, received_ns = %s WHERE run_id = %s AND digest = %s"
        bulk.execute_many(posted, self._now_posted_too)
        answered = "DELETE FROM runs_refusedreport WHERE run_id = %s AND side = %s AND source_id = %s"
        bulk.execute_many(answered, self._answered)
        bulk.insert(
            ImportedReport,
            ("source_id", "run_id", "digest", "position", "row_digest"),
            [
                (row.import_id, e.run.id, digest, row.position, row.row_digest)
                for (e, digest), row in self._imported.items()
            ],
            on_conflict="(source_id, run_id, digest) DO UPDATE SET position = excluded.position",
        )
        return len(rows)

    def _answer_refusals(self, entry: OpenRun, report: Report, import_id: int | None = None) -> None:
        """The result that stands answers them, even as a duplicate, which leaves no other trace.

        An import may be withdrawn, so it ends only its own for good.
        """
        side = report.document["side"]
        if (standing := _standing_result(self.runs, entry, side)) and standing.document == report.document:
            for refusal in [one for one in entry.reports.refusals if one.side == side]:
                if import_id in (None, refusal.source_id):
                    entry.reports.refusals.remove(refusal)
                    self._answered.append((entry.run.id, side, refusal.source_id))

    def _is_said_anew(self, same: Report, prepared: PreparedReport) -> bool:
        """With no time, a result that goes back to an earlier one is no resend. A resent heartbeat is."""
        entry = self.run_of(prepared)
        judge = self.runs.criteria[entry.run.automation_id].judge
        judged = history_of(entry.reports.of(prepared.document["side"]), judge).judged
        is_the_latest = judged is not None and judged.document == same.document and not judged.is_undated
        return judge.is_final(same) and same.received_ns != prepared.received_ns and not is_the_latest


def _standing_result(runs: RunBatch, entry: OpenRun, side: str) -> Report | None:
    judge = runs.criteria[entry.run.automation_id].judge
    judged = history_of(entry.reports.of(side), judge).judged
    return judged if judged and judge.is_final(judged) else None


def _place_of(digest: int, reports: list[Report]) -> int | None:
    for place, report in enumerate(reports):
        if report.digest == digest:
            return place
    return None


def store_observations(batch: Sequence[PreparedReport], origin: Origin = Origin.POSTED, revision: int = 0) -> int:
    observations, made_by = ObservationBatch(batch), origin.value
    for prepared in batch:
        observations.add_posted(prepared, made_by, revision)
    new = observations.store(derive=origin is Origin.POSTED)
    if origin is Origin.SANDBOX:
        Automation.objects.filter(pk__in=observations.runs.criteria, is_sandbox=False).update(is_sandbox=True)
    return new


def store_refusals(
    rules: Mapping[RunSide, str],
    last_refused: Container[RunSide],
    received_ns: int,
    source_id: int = RefusedReport.POSTED,
) -> RunBatch:
    """A refusal makes a run, but never a project or an automation.

    It is stored after the valid records of its request. So a result that followed it there answers it here.
    """
    known = known_automations({named.key[:2] for named in rules})
    kept = {named: rule for named, rule in rules.items() if named.key[:2] in known}
    runs, entries = RunBatch.for_keys(named.key for named in kept)
    for named in [named for named in kept if named not in last_refused]:
        if _standing_result(runs, entries[named.key], named.side):
            del kept[named]
    refusals = _add_refusals(entries, kept, received_ns, source_id)
    runs.settle()
    _write_refusals(refusals)
    return runs


def store_retold(
    batch: Sequence[PreparedReport], rules: Mapping[RunSide, str], outdated: Sequence[tuple[RunSide, int]], now_ns: int
) -> None:
    """Reports and refusals that take the place of others, given by digest. Those go as if they had never come."""
    observations = ObservationBatch(batch, (named.key for named in rules))
    gone = []
    for named, digest in outdated:
        entry = observations.entries[named.key]
        reports = entry.reports.of(named.side)
        if (place := _place_of(digest, reports)) is not None:
            del reports[place]
            gone.append((entry.run.id, digest))
    bulk.execute_many("DELETE FROM runs_observation WHERE run_id = %s AND digest = %s", gone)
    for prepared in batch:
        observations.add_posted(prepared)
    refusals = _add_refusals(observations.entries, rules, now_ns, RefusedReport.POSTED)

    were_in = {entry.run.divergence_id for entry in observations.runs.entries if entry.run.divergence_id}
    recurring = Divergence.objects.filter(pk__in=were_in, state=Divergence.State.OPEN, recurrences__gt=0)
    came_back = list(recurring.values_list("pk", flat=True))
    observations.store()
    _write_refusals(refusals)
    # One that is decided again now would not have come back, had these parts arrived first.
    decided = Divergence.objects.filter(pk__in=came_back).exclude(state=Divergence.State.OPEN)
    decided.update(recurrences=F("recurrences") - 1)


def _add_refusals(
    entries: Mapping[RunKey, OpenRun], rules: Mapping[RunSide, str], received_ns: int, source_id: int
) -> list[tuple[OpenRun, Refusal]]:
    refusals = [(entries[key], Refusal(side, source_id, rule, received_ns)) for (key, side), rule in rules.items()]
    for entry, refusal in refusals:
        entry.reports.refusals = [*(one for one in entry.reports.refusals if one[:2] != refusal[:2]), refusal]
    return refusals


def _write_refusals(refusals: list[tuple[OpenRun, Refusal]]) -> None:
    bulk.insert(
        RefusedReport,
        ("run_id", *Refusal._fields),
        [(entry.run.id, *refusal) for entry, refusal in refusals],
        on_conflict="(run_id, side, source_id) DO UPDATE SET rule = excluded.rule, received_ns = excluded.received_ns",
    )
