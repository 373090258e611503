"""The readiness checks besides agreement. One that does not apply answers None."""

from pilot.core.facts import COUNTED_UP_TO, Check, CheckName, CheckState, Facts
from pilot.core.phrases import counted, exact_hours, exact_share, hours, listed, multiple, share
from pilot.core.settings import Policy
from pilot.core.times import HOUR

PASS, FAIL, INSUFFICIENT = CheckState.PASS, CheckState.FAIL, CheckState.INSUFFICIENT
_MOST_NAMED = 50


def coverage(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.COVERAGE, f"at least {exact_share(policy.min_coverage)}"
    if facts.coverage is None:
        return Check(name, INSUFFICIENT, "no runs", needs, "No run has settled.")
    detail = f"Both sides reported {facts.compared:,} of {counted(facts.compared + facts.missing, 'settled run')}."
    if facts.missing:
        detail += f" Missing: the shadow in {facts.missing_shadow:,}, the current side in {facts.missing_current:,}."
    state = PASS if facts.coverage >= policy.min_coverage else FAIL
    return Check(name, state, share(facts.coverage, policy.min_coverage), needs, detail)


def settled(facts: Facts, policy: Policy) -> Check:
    name, needs, limit = CheckName.SETTLED, "none overdue", exact_hours(policy.max_run_hours)
    late = facts.overdue + facts.hung
    or_more = " or more" if late >= COUNTED_UP_TO else ""
    reasons = []
    if facts.is_rejudging:
        reasons.append("History is being judged again, after a change of rules, settings or versions.")
    if facts.overdue:
        reasons.append(f"Past the grace period, and waiting for a worker: {counted(facts.overdue, 'run')}{or_more}.")
    if facts.hung:
        reasons.append(f"Pending for more than {limit}: {counted(facts.hung, 'run')}{or_more}.")
    if reasons:
        return Check(
            name, INSUFFICIENT, f"{late:,}{or_more} overdue" if late else "re-judging", needs, " ".join(reasons)
        )
    detail = f"{counted(facts.pending, 'run')} pending, none for more than {limit}."
    return Check(name, PASS, "0 overdue", needs, detail if facts.pending else "No run is pending.")


def divergences(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.DIVERGENCES, "none open"
    where = "since the cutover" if facts.is_cut_over else "in the evidence"
    if count := facts.open_divergences:
        detail = f"{counted(count, 'open divergence has', 'open divergences have')} runs {where}."
        return Check(name, FAIL, f"{count:,} open", needs, detail)
    if facts.untried_fixes and not facts.is_cut_over:
        untried = counted(facts.untried_fixes, "fix", "fixes")
        return Check(name, INSUFFICIENT, f"{untried} untried", needs, f"No run has been compared since {untried}.")
    return Check(name, PASS, "0 open", needs, f"No open divergence has a run {where}.")


def source(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.SOURCE, "posted"
    if facts.is_sandbox:
        return Check(name, INSUFFICIENT, "sandbox", needs, "These runs drove a sandbox, and are never real evidence.")
    if facts.derived:
        detail = (
            f"The shadow side of {counted(facts.derived, 'compared run')} was derived from the current runner's events."
            " That says nothing of a replacement."
        )
        return Check(name, INSUFFICIENT, f"{facts.derived:,} derived", needs, detail)
    if facts.derives_shadow:
        detail = "shadow_source is durable, so a shadow side that is not posted is derived. Set it to posted."
        return Check(name, INSUFFICIENT, "derived", needs, detail)
    return Check(name, PASS, "posted", needs, "No shadow side was derived.")


def steps(facts: Facts, policy: Policy) -> Check | None:
    if facts.step_count is None:
        return None
    name, needs = CheckName.STEPS, "all ended ok"
    figure = f"{facts.step_count - len(facts.unproven_steps):,} of {facts.step_count:,}"
    if facts.unproven_steps:
        detail = f"Never ended ok in a compared shadow: {listed(facts.unproven_steps, _MOST_NAMED)}."
        return Check(name, INSUFFICIENT, figure, needs, detail)
    if not facts.compared:
        return Check(name, INSUFFICIENT, figure, needs, "No run has been compared.")
    return Check(name, PASS, figure, needs, "Each step of the active version ended ok in a compared shadow.")


def failure_paths(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.FAILURE_PATHS, f"at least {policy.min_failed_runs:,}"
    if not facts.compared:
        return Check(name, INSUFFICIENT, "no runs", needs, "No run has been compared.")
    detail = f"{counted(facts.current_failed, 'compared run')} did not succeed on the current side."
    if not facts.current_failed:
        detail = "The current side succeeded in every compared run, so how the shadow handles a failure is unknown."
    state = PASS if facts.current_failed >= policy.min_failed_runs else INSUFFICIENT
    return Check(name, state, counted(facts.current_failed, "failed run"), needs, detail)


def soak(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.SOAK, f"at least {exact_hours(policy.min_soak_hours)}"
    if facts.oldest_ns is None or facts.newest_ns is None:
        return Check(name, INSUFFICIENT, "no runs", needs, "No run has been compared.")
    # A reporter's clock may be ahead. Time that has not passed yet is no soak.
    span = max(min(facts.newest_ns, facts.now_ns) - facts.oldest_ns, 0) / HOUR
    figure = hours(span, policy.min_soak_hours)
    state = PASS if span >= policy.min_soak_hours else INSUFFICIENT
    return Check(name, state, figure, needs, f"The compared runs span {figure}.")


def freshness(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.FRESHNESS, f"within {exact_hours(policy.max_silence_hours)}"
    if facts.newest_ns is None:
        return Check(name, INSUFFICIENT, "no runs", needs, "No run has been compared.")
    silence = max(facts.now_ns - facts.newest_ns, 0) / HOUR
    age = hours(silence, policy.max_silence_hours)
    state = PASS if silence <= policy.max_silence_hours else INSUFFICIENT
    return Check(name, state, f"{age} ago", needs, f"The newest compared run is {age} old.")


def rewrites(facts: Facts, policy: Policy) -> Check | None:
    if (waiting := facts.awaiting_versions) is None:
        return None
    detail = f"Awaiting approval: {listed(waiting, _MOST_NAMED, str)}." if waiting else "No version awaits approval."
    return Check(CheckName.REWRITES, FAIL if waiting else PASS, f"{len(waiting):,} waiting", "none waiting", detail)


def duration(facts: Facts, policy: Policy) -> Check | None:
    if (limit := policy.max_slowdown) is None:
        return None
    name, needs = CheckName.DURATION, f"at most {limit:.12g}×"
    if facts.current_durations is None or facts.shadow_durations is None:
        state = FAIL if facts.compared else INSUFFICIENT  # more runs of the same kind would not help
        return Check(name, state, "no durations", needs, "No compared run has duration_ms on both sides.")
    current, shadow = facts.current_durations.p95_ms, facts.shadow_durations.p95_ms
    figure = multiple(shadow / current, limit) if current else "slower" if shadow else "1×"
    detail = (
        f"The shadow's p95 is about {shadow:,.0f} ms and the current side's {current:,.0f} ms,"
        f" over the {facts.timed:,} of {counted(facts.compared, 'compared run')} with both durations."
    )
    return Check(name, PASS if shadow <= limit * current else FAIL, figure, needs, detail)


BESIDES_AGREEMENT = (coverage, settled, divergences, source, steps, failure_paths, soak, freshness, rewrites, duration)
