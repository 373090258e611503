"""Did the shadow report the runs that it was given, and of every kind?"""

from pilot.core.facts import Check, CheckName, CheckState, Facts
from pilot.core.phrases import counted, exact_share, listed, share
from pilot.core.readiness.advice import REPORT_BOTH_SIDES, figures_with_runs, start_clean
from pilot.core.settings import Policy
from pilot.core.statistics.binomial import chance_of_at_most

PASS, FAIL, INSUFFICIENT = CheckState.PASS, CheckState.FAIL, CheckState.INSUFFICIENT
_TOO_FEW_FOR_A_SAMPLE = 0.01
_MOST_NAMED = 10


def coverage(facts: Facts, policy: Policy) -> Check:
    rate = facts.settings.sample_rate
    name, needs = CheckName.COVERAGE, f"at least {exact_share(policy.min_coverage)}"
    needs += f" of a {exact_share(rate)} sample" * (rate < 1)
    if facts.coverage is None:
        return Check(name, INSUFFICIENT, "no runs", needs, "No run has settled.", REPORT_BOTH_SIDES)
    figure, detail = share(facts.coverage, policy.min_coverage * rate), _detail(facts)
    counts = {"missing": facts.missing, "refused": facts.refused, "passed_over": facts.passed_over}
    see = figures_with_runs(**counts, unconfirmed=facts.unconfirmed, waived=facts.waived)
    if _covers(facts, policy, also_lost=facts.passed_over + facts.unconfirmed):
        return Check(name, PASS, figure, needs, detail, see=see)
    if _covers(facts, policy, also_lost=facts.passed_over):
        advice = "Mend the refused reports, and send them. If one was only a bad copy, send the good one again."
        return Check(name, INSUFFICIENT, f"{facts.unconfirmed:,} unconfirmed", needs, detail, advice, see=see)
    if _covers(facts, policy):
        advice = "Run the shadow again for the dates that it got wrong before."
        return Check(name, INSUFFICIENT, f"{facts.passed_over:,} left out", needs, detail, advice, see=see)
    if not (facts.compared or facts.missing_current or facts.refused) and rate < 1 and _fits_the_sample(facts, policy):
        advice = "Wait for the first runs of the sample."
        return Check(name, INSUFFICIENT, "no sampled run", needs, detail, advice, see=see)
    return Check(name, FAIL, figure, needs, detail, _advice(facts), see=(*see, "coverage"))


def _covers(facts: Facts, policy: Policy, also_lost: int = 0) -> bool:
    """Sampling explains a shadow that never ran, but not a refused report, nor a missing current side."""
    rate, lost = facts.settings.sample_rate, facts.missing
    if rate < 1:
        if not _fits_the_sample(facts, policy):
            return False
        lost = facts.missing_current + min(facts.refused, facts.missing_shadow)
    return facts.compared / (facts.compared + lost + also_lost or 1) >= policy.min_coverage


def _fits_the_sample(facts: Facts, policy: Policy) -> bool:
    offered, expected = facts.compared + facts.missing_shadow, facts.settings.sample_rate * policy.min_coverage
    return chance_of_at_most(facts.compared, offered, expected) > _TOO_FEW_FOR_A_SAMPLE


def _detail(facts: Facts) -> str:
    detail = f"Both sides reported {facts.compared:,} of {counted(facts.compared + facts.missing, 'settled run')}."
    if facts.missing:
        detail += f" Missing: the shadow in {facts.missing_shadow:,}, the current side in {facts.missing_current:,}."
    if facts.refused:
        detail += f" In {facts.refused:,} of those, the report was refused."
    if facts.skipped:
        detail += f" {facts.skipped:,} of the missing are from before the evidence, among the dates of a backfill."
    if facts.passed_over:
        wrong = counted(facts.passed_over, "run")
        detail += f" Among its dates, the backfill left out {wrong} that an earlier shadow got wrong."
    if facts.unconfirmed:
        detail += f" In {counted(facts.unconfirmed, 'run')}, a report was refused after its side's result."
    if facts.waived:
        detail += f" That leaves out {counted(facts.waived, 'waived run')}."
    return detail


def _advice(facts: Facts) -> str:
    if facts.refused * 2 >= facts.missing or (facts.refused and facts.settings.sample_rate < 1):
        return "Mend what the refused reports hold, and send them again. Each run's page names the rule."
    if facts.skipped * 2 >= facts.missing:
        return "Backfill every date since the oldest that was compared, or restart the evidence and backfill fewer."
    if not facts.compared:
        return REPORT_BOTH_SIDES
    advice = "Report the missing sides; a late report is still judged. If an outage lost them, waive those runs."
    return advice + " If the shadow is given only a share of the runs, say which." * (
        facts.missing_shadow > facts.compared / 10
    )


def segments(facts: Facts, policy: Policy) -> Check | None:
    if not (found := facts.segments):
        return None
    name, needs = CheckName.SEGMENTS, f"none above {exact_share(policy.max_mismatch_rate)}, none unseen"
    if worse := [one for one in found if one.is_worse(policy.max_mismatch_rate, len(found))]:
        named = [f"{one.name}, in {one.mismatches:,} of {counted(one.compared, 'run')}" for one in worse]
        detail = f"The shadow is too often wrong, beyond chance, for {listed(named, _MOST_NAMED, str)}."
        advice = f"Mend the shadow for those inputs. {start_clean(facts)}"
        return Check(name, FAIL, f"{len(worse):,} of {len(found):,} worse", needs, detail, advice, see=("segments",))
    if unseen := [one for one in found if one.is_unseen(facts.settings.sample_rate)]:
        detail = (
            f"The current side ran, and the shadow never did: {listed([one.name for one in unseen], _MOST_NAMED, str)}."
        )
        advice = "Give the shadow some of those inputs. If they are not to move, waive those runs."
        figure = f"{len(unseen):,} of {len(found):,} unseen"
        return Check(name, INSUFFICIENT, figure, needs, detail, advice, see=("segments", "coverage"))
    detail = "No segment is significantly above the highest mismatch rate, and the shadow has run each common one."
    return Check(name, PASS, counted(len(found), "segment"), needs, detail, see=("segments",))
