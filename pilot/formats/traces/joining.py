"""Gives each step to its run. The result depends on which spans there are, never on when or how they came."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from pydantic_core import from_json

from pilot.core.comparison.judge import digest_of
from pilot.core.records.reports import Observation
from pilot.core.validation.values import MAX_STEPS
from pilot.formats.traces.spans import Kind, Span

AMBIGUOUS_STEP, TOO_MANY_STEPS = "ambiguous_step", "too_many_steps"
_DEEPEST = 100  # parents that are followed, which also ends a cycle


@dataclass
class WholeRun:
    span: Span
    steps: set[Span] = field(default_factory=set)
    doubts: set[str] = field(default_factory=set)  # rules, of steps that may be its own

    @property
    def rule(self) -> str:
        """Why it cannot be reported. Without one of its steps, it could match a run that it differs from."""
        taken = {(step.trace_id, step.span_id) for step in self.steps if not step.rule}
        rules = {step.rule for step in self.steps if (step.trace_id, step.span_id) not in taken} | self.doubts
        if sum(not step.rule for step in self.steps) > MAX_STEPS:
            rules.add(TOO_MANY_STEPS)
        return self.span.rule or min(rules, default="")

    @property
    def digest(self) -> int:
        parts = [rule] if (rule := self.rule) else [step.document_json for step in self._results()]
        return digest_of("\n".join([self.span.as_json(), *parts]).encode())

    def observation(self) -> Observation:
        steps = [from_json(step.document_json) for step in self._results()]
        return Observation.from_stored(from_json(self.span.document_json) | {"steps": steps})

    def _results(self) -> list[Span]:
        """In the order that they ended. Where a coarse clock cannot tell, the failure was the one that was retried."""
        taken = (step for step in self.steps if not step.rule)
        return sorted(taken, key=lambda step: (step.end_ns, step.start_ns, not step.has_failed, step))


class Joined(NamedTuple):
    runs: dict[Span, WholeRun]
    last_run_of: dict[Span, Span]  # for each step that does not wait


def join(spans: Iterable[Span]) -> Joined:
    distinct = set(spans)
    finder = _Finder(distinct)
    joined = Joined({span: WholeRun(span) for span in distinct if span.kind == Kind.RUN}, {})
    for step in distinct - joined.runs.keys():
        runs, doubt = finder.runs_of(step)
        for run in runs:
            if doubt:
                joined.runs[run].doubts.add(doubt)
            else:  # one span that two tokens sent is one step
                joined.runs[run].steps.add(step._replace(senders_projects=None))
        if runs:
            joined.last_run_of[step] = max(runs, key=lambda run: run.end_ns)
    return joined


class _Candidates:
    def __init__(self, runs: Iterable[Span]) -> None:
        self.runs = sorted(runs, key=lambda run: (run.start_ns, run))
        self.are_one_run = _are_one_run(self.runs)
        self._starts = [run.start_ns for run in self.runs]
        self._latest_ends = list(accumulate((run.end_ns for run in self.runs), max))

    def are_in(self, trace_id: str) -> bool:
        return bool(self.runs) and self.runs[0].trace_id == trace_id

    def around(self, step: Span) -> list[Span]:
        """Those under way for the whole step, or else at its start. The last to begin is first."""
        found = []
        place = bisect_right(self._starts, step.start_ns) - 1
        while place >= 0 and self._latest_ends[place] >= step.start_ns:
            if self.runs[place].end_ns >= step.start_ns:
                found.append(self.runs[place])
            place -= 1
        return [run for run in found if run.end_ns >= step.end_ns] or found

    def last_before(self, step: Span) -> Span:
        return self.runs[max(bisect_right(self._starts, step.start_ns) - 1, 0)]


class _Finder:
    def __init__(self, spans: set[Span]) -> None:
        self._parents = {(span.trace_id, span.span_id): span.parent_id for span in sorted(spans, key=_ids)}
        self._in_trace: defaultdict[tuple[str, str], list[Span]] = defaultdict(list)  # under its run id, and under ""
        self._named: defaultdict[tuple[str, str, str] | None, list[Span]] = defaultdict(list)
        self._with_id: defaultdict[tuple[str, str], list[Span]] = defaultdict(list)
        for run in spans:
            if run.kind == Kind.RUN:
                self._in_trace[run.trace_id, ""].append(run)
                self._in_trace[run.trace_id, run.run_id].append(run)
                self._named[run.run_name].append(run)
                self._with_id[run.trace_id, run.span_id].append(run)
        self._candidates = cache(self._fitting)

    def runs_of(self, step: Span) -> tuple[list[Span], str]:
        """With a rule, if it cannot be told which of them has the step. None of them is then whole."""
        if above := self._above(step):
            return above, ""
        candidates = self._candidates(step.whose)
        if not candidates.runs:
            # Its resource may name an automation that its run's own span overrides.
            loose = step._replace(automation="")
            has_a_run = step.automation and self._candidates(loose.whose).are_in(step.trace_id)
            return self.runs_of(loose) if has_a_run else ([], "")
        if step.kind == Kind.LOST:
            if candidates.are_one_run and candidates.are_in(step.trace_id):
                return candidates.runs, step.rule
            return [r for r in candidates.runs if r.start_ns <= step.end_ns and step.start_ns <= r.end_ns], step.rule
        if around := candidates.around(step):
            return (self._tellings_of(around[0], step), "") if _are_one_run(around) else (around, AMBIGUOUS_STEP)
        if not candidates.are_one_run:
            return [] if step.end_ns else candidates.runs, step.rule
        run = candidates.last_before(step)
        # Automations often share run ids. This step more likely awaits a run of its own trace.
        if run.trace_id != step.trace_id and step.parent_id and not step.automation and step.start_ns > run.end_ns:
            return [], ""
        return self._tellings_of(run, step), ""

    def _above(self, step: Span) -> list[Span]:
        parent_id = step.parent_id
        for _ in range(_DEEPEST):
            if not parent_id:
                break
            if runs := [run for run in self._with_id.get((step.trace_id, parent_id), ()) if _fits(step, run)]:
                return runs
            parent_id = self._parents.get((step.trace_id, parent_id), "")
        return []

    def _fitting(self, step: Span) -> _Candidates:
        in_its_trace = [run for run in self._in_trace.get((step.trace_id, step.run_id), ()) if _fits(step, run)]
        return _Candidates(in_its_trace or (run for run in self._named.get(step.run_name, ()) if _fits(step, run)))

    def _tellings_of(self, run: Span, step: Span) -> list[Span]:
        """A span that was refused and then mended is here twice."""
        return [same for same in self._with_id[run.trace_id, run.span_id] if _fits(step, same)]


def _ids(span: Span) -> tuple[str, str, str]:
    return span.trace_id, span.span_id, span.parent_id


def _fits(step: Span, run: Span) -> bool:
    return (
        step.project in ("", run.project)
        and step.side in ("", run.side)
        and step.automation in ("", run.automation)
        and step.run_id in ("", run.run_id)
        and (step.senders_projects is None or run.project in step.senders_projects)
    )


def _are_one_run(runs: list[Span]) -> bool:
    return all((run.run_name, run.automation) == (runs[0].run_name, runs[0].automation) for run in runs)
