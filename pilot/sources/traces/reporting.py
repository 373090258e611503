"""Works out anew the runs that some traces bear on, and reports those that have changed."""

from collections.abc import Collection

from pilot.core.records.refusals import RunSide
from pilot.formats.traces.joining import join
from pilot.formats.traces.spans import Kind, Span
from pilot.runs.ingest.services import Telling
from pilot.sources.models import StoredSpan
from pilot.sources.traces import rows
from pilot.storage import bulk


def side_of(run: Span) -> RunSide:
    return RunSide((run.project, run.automation, run.run_id), run.side)


def changed_runs(trace_ids: Collection[str]) -> list[Telling]:
    """Under the lock. The caller stores them in the same transaction."""
    own = rows.in_traces(trace_ids)
    named_steps = rows.steps_named_like(row.span for row in own)
    named_runs = rows.runs_named_by(row.span for row in named_steps)
    # Their traces are read for their steps. Further runs of those only say which steps are not theirs.
    others = rows.in_traces({row.span.trace_id for row in named_runs}.difference(trace_ids))
    affected = {row.id: row for row in (*own, *named_steps, *named_runs)}
    joined = join(row.span for row in (*affected.values(), *others))

    tellings, digests, homes = [], [], []
    for row in affected.values():
        if row.span.kind != Kind.RUN:
            run = joined.last_run_of.get(row.span)
            run_end_ns = (run.end_ns or row.received_ns) if run else None
            if run_end_ns != row.run_end_ns:
                homes.append(((run or row.span).project, run_end_ns, row.id))
        elif (digest := (whole := joined.runs[row.span]).digest) != row.report_digest:
            result = whole.rule or whole.observation()
            tellings.append(Telling(side_of(row.span), result, digest, row.report_digest, row.received_ns))
            digests.append((digest, row.id))
    bulk.update(StoredSpan, ["report_digest"], digests)
    bulk.update(StoredSpan, ["project_ref", "run_end_ns"], homes)
    return tellings
