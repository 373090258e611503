"""All that was ever sent to one automation, and what people decided. Its runs are judged anew after each change."""

from collections import defaultdict
from typing import NamedTuple

from pilot.core import Observation
from pilot.runs.ingest.prepared import prepare
from tests.runs.model.judging import Criteria, Report, Run, Side, endings, worst


class Decision(NamedTuple):
    state: str
    time: int
    keys: frozenset = frozenset()


class ModelAutomation:
    def __init__(self, now, settings, policy):
        self.now, self.policy, self.restarted = now, policy, 0
        self.criteria = Criteria(settings, rules={}, imported_at={})
        self.runs = {}  # in the order that they came into being
        self.waivers = {}  # their ids, by run
        self._reports = {}
        self._refusals = {}  # by run, side and import
        self._accepted = defaultdict(set)
        self._decisions = {}
        self._joined = {}  # by run: its cause and results, and since when it has had them

    def post(self, bodies):
        for body in bodies:
            reports = self._reports.setdefault(body["run"]["run_id"], [])
            same = [report for report in reports if report.body == body]
            if "observed_at" not in body:
                same = [report for report in same if report.posted]
                judged = Side([report for report in reports if report.side == body["side"]], self.criteria).judged
                if same and self.criteria.is_final(same[0]) and judged not in same and same[-1].time != self.now:
                    same = []
            report = same[0] if same else self._add(body)
            report.posted = report.posted or self.now
            self._answer_refusals(body)

    def import_rows(self, number, rows):
        """Each a body, and what tells its row of its file from all others."""
        self.criteria.imported_at[number] = self.now
        for position, (body, row) in enumerate(rows):
            same = [report for report in self._reports.setdefault(body["run"]["run_id"], []) if report.body == body]
            (same[0] if same else self._add(body)).imports[number] = (position, row)
            self._answer_refusals(body, number)

    def _answer_refusals(self, body, number=None):
        ref, side = body["run"]["run_id"], body["side"]
        judged = Side([report for report in self._reports[ref] if report.side == side], self.criteria).judged
        if judged.body == body and self.criteria.is_final(judged):
            for key in [key for key in self._refusals if key[:2] == (ref, side) and number in (None, key[2])]:
                del self._refusals[key]

    def _add(self, body):
        prepared = prepare(Observation.model_validate(body), self.now)  # the last of the tie-breakers is its digest
        reports = self._reports[body["run"]["run_id"]]
        is_said_anew = any(report.body == body for report in reports)
        reports.append(Report(body, prepared.digest + self.now * is_said_anew, prepared.observed_ns, self.now))
        return reports[-1]

    def refuse(self, ref, side, number=None):
        self._reports.setdefault(ref, [])
        self._refusals[ref, side, number] = self.now

    def withdraw(self, number):
        self._refusals = {key: time for key, time in self._refusals.items() if key[2] != number}
        for ref, reports in list(self._reports.items()):
            for report in reports:
                report.imports.pop(number, None)
            reports[:] = [report for report in reports if report.posted or report.imports]
            if not reports and all(key[0] != ref for key in self._refusals):
                del self._reports[ref]
                self._accepted.pop(ref, None)
                self.waivers.pop(ref, None)

    def accept(self, cause):
        for run in self.runs_of(cause):
            self._accepted[run.ref].add((cause, run.shadow.digest))
        self._decisions[cause] = Decision("accepted", self.now)

    def fix(self, cause):
        newest = sorted(self.runs_of(cause), key=lambda run: run.time)[-1]
        self._decisions[cause] = Decision("fixed", self.now, cause & _steps_and_fields(newest.current))

    def judge(self):
        self.runs = {}
        for ref, reports in self._reports.items():
            refusals = [(side, time) for (its_ref, side, _), time in self._refusals.items() if its_ref == ref]
            self.runs[ref] = Run(
                ref, reports, refusals, self._accepted[ref], self.waivers.get(ref), self.criteria, self.now
            )
        joined = {(run.ref, run.cause, run.current, run.shadow) for run in self.runs.values()}
        self._joined = {key: self._joined.get(key, self.now) for key in joined}

    def runs_of(self, cause):
        return [run for run in self.runs.values() if run.cause == cause]

    def divergences(self):
        """The state of each, by its cause."""
        return {run.cause: self._state(run.cause) for run in self.runs.values() if run.cause}

    def _state(self, cause):
        if (decision := self._decisions.get(cause)) is None:
            return "open"
        uncovered = [
            run
            for run in self.runs_of(cause)
            if run.verdict == "mismatch"
            and (
                decision.state == "accepted"
                or min(run.time, self._joined[run.ref, cause, run.current, run.shadow]) > decision.time
            )
        ]
        return "open" if uncovered else decision.state

    def is_tried(self, cause):
        fix = self._decisions[cause]
        return any(
            min(run.time, run.shadow.received) > fix.time and fix.keys <= _steps_and_fields(run.shadow)
            for run in self.runs.values()
            if run.is_compared and run.has_result and not run.is_undated
        )


def _steps_and_fields(report):
    steps = {("steps", step_id) for step_id, items in endings(report).items() if worst(items) != "skipped"}
    return steps | {("fields", key) for key in report.fields}
