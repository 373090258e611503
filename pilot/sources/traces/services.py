"""Takes the runs and steps of one request."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pilot.core.actor import Actor
from pilot.core.comparison.judge import digest_of
from pilot.core.errors import Problem
from pilot.core.roles import Capability
from pilot.core.validation.values import MAX_STEPS
from pilot.formats.traces.joining import AMBIGUOUS_STEP, TOO_MANY_STEPS
from pilot.formats.traces.sent import PROJECT, SentSpan
from pilot.formats.traces.spans import Kind, Span, screened
from pilot.runs.ingest.services import Telling, count_observations, retell
from pilot.sources.traces import limits, rows
from pilot.sources.traces.reporting import changed_runs, side_of
from pilot.storage.transactions import write_transaction

_BATCH = 500
_PROBLEMS_TOLD = 5
_NOT_ALLOWED = Problem(PROJECT, "project_not_allowed", "is not one of this token's projects")
_OF_A_WHOLE_RUN = {
    rule: Problem(None, rule, message)
    for rule, message in {
        AMBIGUOUS_STEP: "a step could belong to several runs; give it pilot.run_id, pilot.side and pilot.automation_id",
        TOO_MANY_STEPS: f"a run has at most {MAX_STEPS:,} steps",
        limits.TOO_MANY_SPANS: f"a trace, or a run id, has at most {limits.MAX_RELATED:,} runs and steps",
        limits.STEPS_EXPIRED: "steps of a run were dropped, as its own span came too late",
    }.items()
}


@dataclass
class Taken:
    rejected: int = 0
    problems: dict[Problem, None] = field(default_factory=dict)  # also of runs whose spans were all accepted

    @property
    def message(self) -> str:
        return "; ".join(map(str, list(self.problems)[:_PROBLEMS_TOLD]))


def take_spans(actor: Actor, spans: Sequence[SentSpan]) -> Taken:
    """It may be repeated, whole or in part."""
    actor.require(Capability.REPORT)
    taken = Taken()
    steps_first = sorted(spans, key=lambda span: span.is_run)  # so that a run is reported once
    for start in range(0, len(spans), _BATCH):
        _Batch(actor, taken).take(steps_first[start : start + _BATCH])
    return taken


class _Batch:
    def __init__(self, actor: Actor, taken: Taken) -> None:
        self._actor, self._taken, self._now_ns = actor, taken, time.time_ns()
        self._senders_projects = None if actor.projects is None else tuple(sorted(actor.projects))
        self._refusals: Counter[tuple[str, str]] = Counter()

    def take(self, sent: Sequence[SentSpan]) -> None:
        spans = [span for span in map(self._admitted, sent) if span]
        with write_transaction():
            new, left_out = self._store(spans) if spans else ([], [])
            accepted, refused, offered = (sum(map(_is_valid_run, some)) for some in (new, left_out, spans))
            count_observations(self._actor, accepted, offered - accepted - refused, self._refusals)

    def _admitted(self, sent: SentSpan) -> Span | None:
        """A refused span is kept too, as far as it says whose it is."""
        span, problem = screened(sent, self._now_ns)
        if span.project and not self._actor.sees(span.project):
            self._reject(span, _NOT_ALLOWED)
            return None
        if problem:
            self._reject(span, problem)
        if span.kind == Kind.RUN and not (span.run_name and span.automation):
            return None
        if not span.trace_id:
            if not span.run_name:
                return None
            span = span._replace(trace_id=f"alone-{digest_of(span.as_json().encode())}")
        return span if span.project else span._replace(senders_projects=self._senders_projects)

    def _store(self, spans: list[Span]) -> tuple[list[Span], list[Span]]:
        rows.lock_spans()
        new, left_out, lost = limits.make_room(spans, self._senders_projects)
        rows.add_spans([*new, *lost], self._actor.name, self._now_ns)
        tellings = changed_runs({span.trace_id for span in (*new, *lost)})
        for telling in tellings:
            if isinstance(rule := telling.result, str) and rule in _OF_A_WHOLE_RUN:
                self._taken.problems[_OF_A_WHOLE_RUN[rule]] = None
                if rule != AMBIGUOUS_STEP:  # which a later span may settle
                    self._refusals[telling.named.key[0], rule] += 1
        for span in left_out:
            if not span.rule:
                self._reject(span, _OF_A_WHOLE_RUN[limits.TOO_MANY_SPANS])
            if span.kind == Kind.RUN:
                tellings.append(Telling(side_of(span), limits.TOO_MANY_SPANS, 0, None, self._now_ns))
        retell(tellings)
        if any(span.kind == Kind.STEP for span in new):
            limits.drop_surplus(self._actor.name)
        return new, left_out

    def _reject(self, span: Span, problem: Problem) -> None:
        self._taken.rejected += 1
        self._taken.problems[problem] = None
        self._refusals[span.project, problem.rule] += 1


def _is_valid_run(span: Span) -> bool:
    return span.kind == Kind.RUN and not span.rule
