"""The agreement check: is the mismatch rate low enough, and if that is not known yet, how far off is it?"""

from dataclasses import dataclass, replace

from pilot.core import bounds
from pilot.core.facts import Check, CheckName, CheckState, Facts
from pilot.core.phrases import counted, exact_share, share
from pilot.core.readiness.advice import (
    REPORT_BOTH_SIDES,
    figures_with_runs,
    or_compare_rates,
    or_count_all_versions,
    start_clean,
)
from pilot.core.settings import Policy
from pilot.core.times import DAY

_HOPELESS = 10  # times the runs so far; a new start is then the shorter way


@dataclass(frozen=True)
class Agreement:
    check: Check
    sentence: str
    upper_bound: float
    lower_bound: float
    clean_runs_needed: int | None  # None: more than can be counted


def agreement(facts: Facts, policy: Policy) -> Agreement:
    limit = policy.max_mismatch_rate
    upper = bounds.upper_bound(facts.mismatches, facts.compared)
    lower = bounds.lower_bound(facts.mismatches, facts.compared)
    needed, outlook = _outlook(facts, policy, upper)
    state = CheckState.PASS if needed == 0 else CheckState.FAIL if lower > limit else CheckState.INSUFFICIENT

    if not facts.compared:
        found = "No run has been compared"
    elif state is CheckState.FAIL:
        found = f"{sample(facts)}: the rate is above {share(lower, limit)} with 95% confidence"
    elif upper == 1:
        found = f"{sample(facts)}: the rate could be anything"
    else:
        found = f"{sample(facts)}: the rate is below {share(upper, limit)} with 95% confidence"
    sentence = f"{found}; {outlook}."
    needs = f"at most {exact_share(limit)}"
    if policy.min_clean_runs:
        needs += f", or the latest {policy.min_clean_runs:,} clean"
    figure = f"rate up to {share(upper, limit)}" if facts.compared else "no runs"
    check = Check(
        CheckName.AGREEMENT,
        state,
        figure,
        needs,
        sentence,
        see=figures_with_runs(mismatch=facts.mismatches, undated=facts.undated),
    )
    if needed != 0:
        check = or_compare_rates(or_count_all_versions(_with_advice(check, facts, policy, needed), facts), facts)
    return Agreement(check, sentence, upper, lower, needed)


def would_agree(facts: Facts, policy: Policy, *, clean: int, further: int, streak: int) -> bool:
    """Were `clean` of the clean runs mismatches, with `further` mismatches beside them."""
    worse = Facts(
        now_ns=facts.now_ns,
        matches=max(facts.compared - facts.mismatches - clean, 0),
        mismatches=facts.mismatches + clean + further,
        clean_streak=streak,
    )
    return _outlook(worse, policy, bounds.upper_bound(worse.mismatches, worse.compared))[0] == 0


def _with_advice(check: Check, facts: Facts, policy: Policy, needed: int | None) -> Check:
    if facts.undated > facts.compared:
        detail = f"{check.detail} {counted(facts.undated, 'imported run')} had no time, which is no evidence."
        return replace(check, detail=detail, advice="Import the files again with each run's time as observed_at.")
    if not facts.compared and facts.are_results_too_old:
        detail = f"{check.detail} All of the shadow's results are from before the evidence began."
        advice = "Run the shadow again, on new runs or as a backfill, and report the time at which it really ran."
        return replace(check, detail=detail, advice=advice)
    if not facts.compared:
        return replace(check, advice=REPORT_BOTH_SIDES)
    is_far_off = facts.mismatches and (needed or 0) > _HOPELESS * facts.compared
    if check.state is CheckState.FAIL or needed is None or is_far_off:
        return replace(
            check,
            advice=f"Mend the shadow, or excuse noise with a rule. {start_clean(facts)}",
            see=(*check.see, "restart"),
        )
    backfill = (
        f"Backfill: run the shadow for {counted(needed, 'more past date')}, and report each result"
        " under that date's run id, with the time at which it really ran."
        " Import the current side's results for those dates too, and skip no date."
    )
    if rarity := _too_rare(facts, policy):
        return replace(check, detail=check.detail + rarity, advice=backfill, see=(*check.see, "policy"))
    return replace(check, advice=f"Keep both sides running for {counted(needed, 'more clean run')}, or backfill.")


def sample(facts: Facts) -> str:
    excused = f" ({facts.excused:,} excused)" if facts.excused else ""
    return f"{counted(facts.mismatches, 'mismatch', 'mismatches')} in {counted(facts.compared, 'run')}{excused}"


def _outlook(facts: Facts, policy: Policy, upper: float) -> tuple[int | None, str]:
    """The further clean runs that the nearer of the two ways needs, and the same in words."""
    limit, in_a_row = exact_share(policy.max_mismatch_rate), policy.min_clean_runs
    if upper <= policy.max_mismatch_rate:
        return 0, f"that is within {limit}"
    if in_a_row and facts.clean_streak >= in_a_row:
        return 0, f"the policy accepts {counted(in_a_row, 'clean run')} in a row in place of {limit}"
    ways = []
    if total := bounds.runs_to_reach(facts.mismatches, policy.max_mismatch_rate):
        ways.append((max(total - facts.compared, 1), limit))
    if in_a_row:
        ways.append((in_a_row - facts.clean_streak, f"the {in_a_row:,} in a row that the policy accepts"))
    if not ways:
        return None, f"no feasible number of runs reaches {limit}"
    needed, goal = min(ways)
    noun = "more clean run" if facts.compared else "clean run"
    return needed, f"{counted(needed, noun)} {'reaches' if needed == 1 else 'reach'} {goal}"


def _too_rare(facts: Facts, policy: Policy) -> str:
    """Old runs leave the window as new ones enter, so a slow job never gathers more than a window's worth."""
    elapsed_ns = facts.now_ns - (facts.oldest_ns or facts.now_ns)
    if elapsed_ns <= 0 or (facts.compared < 3 and elapsed_ns < DAY):  # too early to tell its pace
        return ""
    in_a_window = max(round(facts.compared * policy.window_days * DAY / elapsed_ns), facts.compared)
    ways = [runs for runs in (bounds.runs_to_reach(0, policy.max_mismatch_rate), policy.min_clean_runs) if runs]
    if not ways or in_a_window >= min(ways):
        return ""
    return (
        f" This job runs too rarely to get there: at its pace, the {policy.window_days:g}-day window holds about"
        f" {counted(in_a_window, 'run')}, and it takes {min(ways):,}."
        f" If past dates cannot be run again, {'lower' if policy.min_clean_runs else 'set'} min_clean_runs,"
        " or raise window_days."
    )
