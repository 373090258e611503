"""The ways through that several checks share."""

from dataclasses import replace

from pilot.core import bounds
from pilot.core.facts import Check, CheckName, CheckState, Facts, Offer
from pilot.core.phrases import counted

REPORT_BOTH_SIDES = "Send reports from both sides, under run ids that they share."
WAIT_FOR_REJUDGING = "Wait for the worker to finish judging history again."
COUNT_ALL_VERSIONS = Offer("Count all versions together", {"evidence_versions": "all"})

_MANY_LABELS = 3


def no_runs(name: CheckName, needs: str) -> Check:
    return Check(name, CheckState.INSUFFICIENT, "no runs", needs, "No run has been compared.", REPORT_BOTH_SIDES)


def figures_with_runs(**counts: int) -> tuple[str, ...]:
    return tuple(name for name, count in counts.items() if count)


def start_clean(facts: Facts) -> str:
    """Where all versions count together, a new label starts nothing."""
    new_label = "give the shadow a new version label or " if facts.settings.evidence_versions == "newest" else ""
    return f"To start clean after a fix, {new_label}restart the evidence, then backfill."


def or_compare_rates(check: Check, facts: Facts) -> Check:
    """For a check that mismatches hold up. No fix makes a job agree run by run that does not agree with itself."""
    if (
        facts.settings.comparison == "rates"
        or facts.is_cut_over
        or not (facts.mismatches and facts.rates.seems_to_vary)
    ):
        return check
    whole = facts.rates.whole
    detail = (
        f"{check.detail} This job seems to vary from run to run: the current side alone failed in"
        f" {counted(whole.only_current, 'run')}, and the shadow alone in {whole.only_shadow:,}."
    )
    advice = "If it varies by nature, as an agent or a flaky suite does, compare it by rates."
    return replace(check, detail=detail, advice=advice, see=("try_rates", *check.see))


def or_count_all_versions(check: Check, facts: Facts) -> Check:
    """For an unmet check that only more runs will mend, which never come if each deploy starts the evidence anew."""
    if not _labels_keep_resetting(facts):
        return check
    detail = (
        f"{check.detail} Only the shadow's newest version counts, and it has reported"
        f" {facts.labels_in_window:,} versions in the window."
    )
    advice = f"If the version label changes with every deploy, count all versions together. {check.advice}"
    return replace(check, detail=detail, advice=advice, offers=(COUNT_ALL_VERSIONS,))


def _labels_keep_resetting(facts: Facts) -> bool:
    """Not so where the earlier labels were tries that went wrong: counting those would not help."""
    if facts.label is None or facts.labels_in_window < _MANY_LABELS:
        return False
    together = bounds.upper_bound(facts.in_all_versions.failed, facts.in_all_versions.of)
    return not facts.mismatches and together < bounds.upper_bound(0, facts.compared)
