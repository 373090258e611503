"""Does the shadow do worse? For a job that does not agree even with itself from run to run."""

from pilot.core.facts import Check, CheckName, CheckState, Facts
from pilot.core.phrases import amount, counted, exact_share, listed, points, share
from pilot.core.rates import Rates, VaryingNumber
from pilot.core.readiness.advice import no_runs, start_clean
from pilot.core.settings import DEFAULT_FAILURE_INCREASE, Policy
from pilot.core.statistics.paired import Paired

PASS, FAIL, INSUFFICIENT = CheckState.PASS, CheckState.FAIL, CheckState.INSUFFICIENT
_MOST_NAMED = 20
_SEE = ("rates",)


def margin_points(margin: float) -> str:
    """As it was set: a form sends it back, so it must not be rounded."""
    return exact_share(margin).removesuffix("%")


def finding(rates: Rates, margin: float | None = None, max_shift: float | None = None) -> str:
    """The one sentence that the figures come to."""
    failures = rates.whole.failures
    if not failures.pairs:
        return "No pair of results has been counted."
    interval = f"{points(failures.lower, margin)} to {points(failures.upper, margin)}"
    gap, way = points(abs(failures.difference)), "more" if failures.difference > 0 else "less"
    gap += " point" if gap == "1" else " points"
    if failures.lower > 0:
        parts = [f"The shadow fails {gap} more often ({interval})"]
    elif failures.upper < 0:
        parts = [f"The shadow fails {gap} less often ({points(-failures.upper)} to {points(-failures.lower)})"]
    elif failures.difference:
        parts = [f"The shadow fails {gap} {way} often, which may be chance (the difference is {interval})"]
    else:
        parts = [f"The shadow fails as often as the current side ({interval} points)"]
    worse = [step for step in rates.steps if rates.fails_more(step)]
    excess = sum(step.only_shadow - step.only_current for step in worse)
    explains = failures.lower > 0 and 2 * excess >= failures.only_shadow - failures.only_current
    verbs = ("accounts for it", "account for it") if explains else ("fails more often", "fail more often")
    moved = [number.key for number in rates.numbers if max_shift is not None and rates.has_moved(number, max_shift)]
    left_out = [step.step_id or "" for step in rates.steps if rates.is_left_out(step)]
    left_out += [number.key for number in rates.numbers if rates.is_dropped(number)]
    for names, said in (
        ([step.step_id or "" for step in worse], verbs),
        (left_out, ("is left out", "are left out")),
        (moved, ("has moved", "have moved")),
    ):
        if names:
            parts.append(f"{listed(names, 3)} {said[len(names) > 1]}")
    return f"{'; '.join(parts)}."


def outcomes(facts: Facts, policy: Policy) -> Check | None:
    if facts.settings.comparison == "exact":
        return _excused_failures(facts, policy)
    margin, whole = policy.max_failure_increase or DEFAULT_FAILURE_INCREASE, facts.rates.whole
    name, needs, failures = CheckName.OUTCOMES, f"at most {margin_points(margin)} points more failures", whole.failures
    if not whole.pairs:
        return no_runs(name, needs)
    figure = f"up to {points(failures.upper, margin)} points"
    detail = (
        f"{finding(facts.rates, margin)} Of {counted(whole.pairs, 'pair')}, the current side failed in"
        f" {whole.current_failed:,} and the shadow in {whole.shadow_failed:,}."
    )
    if failures.upper <= margin:
        return _worse_in_the_end(facts, margin, needs) or Check(name, PASS, figure, needs, detail, see=_SEE)
    mend = f"Find why the shadow fails more often, and mend it. {start_clean(facts)}"
    if failures.lower > margin:
        return Check(name, FAIL, f"at least {points(failures.lower, margin)} points", needs, detail, mend, see=_SEE)
    needed = f"about {counted(failures.pairs_needed(margin), 'more run')}"
    advice = f"Keep both sides running for {needed}, or backfill."
    if failures.needs_better_luck(margin):
        detail += f" If that is chance, and the shadow is no worse, it takes {needed} to show it."
        return Check(
            name, INSUFFICIENT, figure, needs, detail, f"{advice} If the gap stays, mend the shadow.", see=_SEE
        )
    return Check(name, INSUFFICIENT, figure, needs, f"{detail} At these rates, it takes {needed}.", advice, see=_SEE)


def _worse_in_the_end(facts: Facts, margin: float, needs: str) -> Check | None:
    """First results flatter the shadow where only the current side tries again, and old ones where it has decayed."""
    failures = Paired(facts.compared, facts.excused_current_failed, facts.excused_shadow_failed)
    if not failures.is_above(margin):
        return None
    detail = (
        f"First results are within the margin, but by the last results of {counted(facts.compared, 'recent run')},"
        f" the shadow alone failed in {facts.excused_shadow_failed:,},"
        f" and the current side alone in {facts.excused_current_failed:,}."
    )
    advice = f"If the current side tries failed runs again, have the shadow do so too. Or mend it. {start_clean(facts)}"
    figure = f"at least {points(failures.lower, margin)} points"
    return Check(CheckName.OUTCOMES, FAIL, figure, needs, detail, advice, see=("excused", "rates"))


def _excused_failures(facts: Facts, policy: Policy) -> Check | None:
    """Rules and acceptances excuse runs one by one, and must not add up to a shadow that is worse."""
    failures = Paired(facts.compared, facts.excused_current_failed, facts.excused_shadow_failed)
    margin = policy.max_failure_increase or 0
    if failures.difference <= margin or not failures.is_above(0):
        return None
    detail = (
        f"Among the excused runs, the shadow alone failed in {facts.excused_shadow_failed:,},"
        f" and the current side alone in {facts.excused_current_failed:,}."
    )
    advice = f"Mend the shadow, or set max_failure_increase to a rise that you can live with. {start_clean(facts)}"
    needs = f"at most {margin_points(margin)} points more failures" if margin else "no more failures"
    figure = f"{points(failures.difference, margin)} points more"
    return Check(CheckName.OUTCOMES, FAIL, figure, needs, detail, advice, see=("excused", "rates", "policy"))


def step_outcomes(facts: Facts, policy: Policy) -> Check | None:
    rates, name, needs = facts.rates, CheckName.STEP_OUTCOMES, "none worse"
    if facts.settings.comparison == "exact":
        return None
    worse = [
        f"“{step.step_id}” fails in {share(step.shadow_failed / step.pairs)} of the shadow's runs,"
        f" against {share(step.current_failed / step.pairs)}"
        for step in rates.steps
        if rates.fails_more(step)
    ]
    left_out = [
        f"“{step.step_id}” is left out of {counted(step.left_out, 'successful run')}"
        for step in rates.steps
        if rates.is_left_out(step)
    ]
    if not (worse or left_out):
        detail = "No step fails, or is left out, significantly more often in the shadow."
        return Check(name, PASS, f"0 of {len(rates.steps):,} worse", needs, detail, see=_SEE)
    named = [step.step_id or "" for step in rates.steps if rates.fails_more(step) or rates.is_left_out(step)]
    advice = f"Mend {listed(named, 3)} in the shadow. {start_clean(facts)}"
    advice += " If a step is meant to go, add a rule that ignores it." * bool(left_out)
    detail = f"Beyond chance: {listed(worse + left_out, _MOST_NAMED, str)}."
    return Check(name, FAIL, f"{len(worse + left_out):,} worse", needs, detail, advice, see=_SEE)


def measures(facts: Facts, policy: Policy) -> Check | None:
    rates, limit = facts.rates, policy.max_shift
    if facts.settings.comparison == "exact" or not rates.numbers:
        return None
    name, needs = CheckName.MEASURES, f"within {exact_share(limit)}"
    found = [_moved(number) for number in rates.numbers if rates.has_moved(number, limit)]
    found += [
        f"“{number.key}” is no number in {counted(number.left_out, 'successful shadow')}"
        for number in rates.numbers
        if rates.is_dropped(number)
    ]
    if not found:
        detail = f"No varying number's mean has moved by significantly more than {exact_share(limit)}."
        return Check(name, PASS, f"0 of {len(rates.numbers):,} moved", needs, detail, see=_SEE)
    advice = f"Mend the shadow. If the change is meant, raise max_shift. {start_clean(facts)}"
    detail = f"Beyond chance: {listed(found, _MOST_NAMED, str)}."
    return Check(name, FAIL, f"{len(found):,} moved", needs, detail, advice, see=(*_SEE, "policy"))


def _moved(number: VaryingNumber) -> str:
    current, shadow = number.means or (0, 0)
    return f"the mean of “{number.key}” went from {amount(current)} to {amount(shadow)}"
