"""When time alone can next change what the evidence shows. A check that reads the clock has its moment here."""

from collections.abc import Iterator

from django.db.models import Min

from pilot.core.records.vocabulary import Verdict
from pilot.core.times import DAY, HOUR, SECOND
from pilot.runs.evidence.gaps import hung_before_ns, unconfirmed_marks
from pilot.runs.evidence.health import samples_of_begun_runs
from pilot.runs.evidence.reruns import rerun_marks
from pilot.runs.evidence.selectors import RunEvidence
from pilot.storage import bulk


def holds_until_ns(evidence: RunEvidence) -> int:
    """Before this, and with nothing written, each check keeps its state. Call it in the evidence's own snapshot."""
    now_ns = evidence.facts.now_ns
    if evidence.facts.is_rejudging:  # a job that ends may leave no other trace
        return now_ns
    moments = _after_the_cutover(evidence) if evidence.facts.is_cut_over else _before_the_cutover(evidence)
    return min([now_ns + DAY, *(moment for moment in moments if moment >= now_ns)])


def _before_the_cutover(evidence: RunEvidence) -> Iterator[int]:
    facts, window, settings = evidence.facts, evidence.window, evidence.automation.settings
    policy, window_ns = settings.policy, round(settings.policy.window_days * DAY)
    yield from _next_run_to_reach(evidence, window_ns)
    if facts.oldest_ns is not None and facts.newest_ns is not None:
        yield facts.newest_ns + round(policy.max_silence_hours * HOUR)
        yield facts.oldest_ns + round(policy.min_soak_hours * HOUR)  # it matters if the newest lies in the future
        # Once a current side is older than the window, its run counts as a backfill.
        yield from (time_ns + window_ns for time_ns in (window.compared.current_times() or ())[:1])
    if facts.reruns:
        yield rerun_marks(window).aggregate(oldest_ns=Min("earlier_ns"))["oldest_ns"] + window_ns
    if facts.unconfirmed:
        marks = unconfirmed_marks(window.automation_id, window.first_ns)
        yield marks.aggregate(oldest_ns=Min("earlier_ns"))["oldest_ns"] + window_ns
    if len(facts.recent_labels) > 1:
        yield from _next_run_to_reach(evidence, settings.grace_seconds * SECOND)
        yield from _next_run_to_reach(evidence, 0)
    if facts.pending:
        yield from _next_to_be_late(evidence)


def _next_to_be_late(evidence: RunEvidence) -> Iterator[int]:
    """The earliest of each kind will do: while one is late already, a second changes nothing."""
    [(deadline_ns, first_ns)] = bulk.select(
        "SELECT MIN(deadline_ns + 0), MIN(COALESCE(first_ns, time_ns)) FROM runs_run"
        " WHERE automation_id = %s AND verdict = %s AND time_ns >= %s",
        *(evidence.automation.pk, Verdict.PENDING.value, evidence.window.first_ns),
    )
    yield deadline_ns or 0
    yield (first_ns or 0) + _longest_run_ns(evidence)


def _after_the_cutover(evidence: RunEvidence) -> Iterator[int]:
    automation, facts, cut_over_ns = evidence.automation, evidence.facts, evidence.window.start_ns
    longest_ns = _longest_run_ns(evidence)
    yield (facts.newest_result_ns or cut_over_ns) + round(automation.settings.policy.max_silence_hours * HOUR)
    yield cut_over_ns + longest_ns
    yield from _next_run_to_reach(evidence, longest_ns)
    for sample in samples_of_begun_runs(automation, cut_over_ns, facts.now_ns):
        yield from ((run.first_ns or run.time_ns) + longest_ns for run in sample)


def _longest_run_ns(evidence: RunEvidence) -> int:
    return evidence.facts.now_ns - hung_before_ns(evidence.automation, evidence.facts.now_ns)


def _next_run_to_reach(evidence: RunEvidence, age_ns: int) -> Iterator[int]:
    """When the next run comes to be so old."""
    rows = bulk.select(
        "SELECT time_ns FROM runs_run WHERE automation_id = %s AND time_ns >= %s ORDER BY time_ns LIMIT 1",
        *(evidence.automation.pk, max(evidence.facts.now_ns - age_ns, 0)),
    )
    return (time_ns + age_ns for (time_ns,) in rows)
