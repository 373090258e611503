"""Do they agree? Besides the mismatch rate itself."""

from pilot.core.facts import Check, CheckName, CheckState, Facts
from pilot.core.phrases import counted, multiple
from pilot.core.readiness.advice import no_runs, or_compare_rates, start_clean
from pilot.core.readiness.agreement import would_agree
from pilot.core.settings import Policy

PASS, FAIL, INSUFFICIENT = CheckState.PASS, CheckState.FAIL, CheckState.INSUFFICIENT


def divergences(facts: Facts, policy: Policy) -> Check:
    name, needs = CheckName.DIVERGENCES, "none open"
    if count := facts.open_divergences:
        detail = f"{counted(count, 'divergence is', 'divergences are')} open"
        detail += (
            ", with runs since the cutover." if facts.is_cut_over else ". Neither time nor a new version closes one."
        )
        advice = "Mend the cause of each open divergence and mark it fixed, or accept its runs, or add a rule."
        if facts.current_hung and facts.current_hung * 2 >= facts.mismatches:
            advice = f"If the current side is only slower than the shadow, wait for it or raise grace_seconds. {advice}"
        return or_compare_rates(Check(name, FAIL, f"{count:,} open", needs, detail, advice, see=("open",)), facts)
    if facts.untried_fixes:
        untried = counted(facts.untried_fixes, "fix", "fixes")
        if facts.is_cut_over:
            detail, advice = f"The new system has not succeeded since {untried}.", "Wait for its next successful run."
        else:
            detail = f"Since {untried}, no compared shadow has had the steps and fields that differed."
            advice = "Run both sides on an input like those that differed. If there will be none, accept those runs."
        return Check(name, INSUFFICIENT, f"{untried} untried", needs, detail, advice, see=("untried",))
    where = " has a run since the cutover" if facts.is_cut_over else " is left, and each fix has been tried"
    return Check(name, PASS, "0 open", needs, f"No open divergence{where}.")


def reruns(facts: Facts, policy: Policy) -> Check | None:
    if not facts.reruns:
        return None
    name, figure, needs = CheckName.RERUNS, counted(facts.reruns, "rerun"), "agreement with them as mismatches"
    detail = f"In {counted(facts.reruns, 'run')}, a wrong or rival result was replaced."
    elsewhere = facts.replaced_by_other_labels
    if would_agree(facts, policy, clean=facts.reruns - elsewhere, further=elsewhere, streak=facts.streak_since_reruns):
        return Check(
            name, PASS, figure, needs, f"{detail} Agreement holds even with those as mismatches.", see=("reruns",)
        )
    detail += " Agreement does not hold with those as mismatches."
    return Check(
        name,
        INSUFFICIENT,
        figure,
        needs,
        detail,
        f"Find why the first results were wrong. {start_clean(facts)}",
        see=("reruns", "restart"),
    )


def duration(facts: Facts, policy: Policy) -> Check | None:
    if not (limit := policy.max_slowdown):
        return None
    name, needs = CheckName.DURATION, f"at most {limit:.12g}×"
    if not facts.compared:
        return no_runs(name, needs)
    if facts.current_durations is None or facts.shadow_durations is None:  # more such runs would not help
        detail = "No compared run has duration_ms on both sides."
        return Check(name, FAIL, "no durations", needs, detail, "Send duration_ms from both sides.")
    current, shadow = facts.current_durations.p95_ms, facts.shadow_durations.p95_ms
    figure = multiple(shadow / current, limit) if current else "slower" if shadow else "1×"
    detail = (
        f"The shadow's p95 is about {shadow:,.0f} ms and the current side's {current:,.0f} ms,"
        f" over the {facts.timed:,} of {counted(facts.compared, 'compared run')} with both durations."
    )
    if shadow <= limit * current:
        return Check(name, PASS, figure, needs, detail)
    return Check(name, FAIL, figure, needs, detail, "Speed the shadow up, or raise max_slowdown.", see=("policy",))
