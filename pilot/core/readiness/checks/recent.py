"""Is it recent, and has it lasted?"""

from pilot.core.facts import Check, CheckName, CheckState, Facts
from pilot.core.phrases import exact_hours, hours
from pilot.core.readiness.advice import no_runs, or_count_all_versions
from pilot.core.settings import Policy
from pilot.core.times import HOUR

PASS, FAIL, INSUFFICIENT = CheckState.PASS, CheckState.FAIL, CheckState.INSUFFICIENT


def soak(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.SOAK, f"at least {exact_hours(policy.min_soak_hours)}"
    if facts.oldest_ns is None or facts.newest_ns is None:
        return no_runs(name, needs)
    # A reporter's clock may be ahead. Time that has not passed yet is no soak.
    span = max(min(facts.newest_ns, facts.now_ns) - facts.oldest_ns, 0) / HOUR
    figure = hours(span, policy.min_soak_hours)
    detail = f"The shadow's compared results span {figure}."
    if span >= policy.min_soak_hours:
        return Check(name, PASS, figure, needs, detail)
    if policy.min_soak_hours >= policy.window_days * 24:
        detail += f" Within a {policy.window_days:g}-day window, they never span enough."
        advice = "Raise window_days, or lower min_soak_hours."
        return Check(name, INSUFFICIENT, figure, needs, detail, advice, see=("policy",))
    left = policy.min_soak_hours - (facts.now_ns - facts.oldest_ns) / HOUR
    advice = f"Keep both sides running for {hours(left)} more." if left > 0 else "Run both sides once more."
    return or_count_all_versions(Check(name, INSUFFICIENT, figure, needs, detail, advice), facts)


def freshness(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.FRESHNESS, f"within {exact_hours(policy.max_silence_hours)}"
    if facts.newest_ns is None:
        return no_runs(name, needs)
    silence = max(facts.now_ns - facts.newest_ns, 0) / HOUR
    age = hours(silence, policy.max_silence_hours)
    detail = f"The shadow's newest compared result is {age} old."
    if silence <= policy.max_silence_hours:
        return Check(name, PASS, f"{age} ago", needs, detail)
    advice = "Run both sides again. If the job runs less often than that, raise max_silence_hours."
    return Check(name, INSUFFICIENT, f"{age} ago", needs, detail, advice, see=("policy",))
