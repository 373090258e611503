"""The ways through that several checks share."""

from pilot.core.facts import Check, CheckName, CheckState, Offer

REPORT_BOTH_SIDES = "Send reports from both sides, under run ids that they share."
START_CLEAN = "To start clean after a fix, give the shadow a new version label or restart the evidence, then backfill."
WAIT_FOR_REJUDGING = "Wait for the worker to finish judging history again."
COUNT_ALL_VERSIONS = Offer("Count all versions together", {"evidence_versions": "all"})


def no_runs(name: CheckName, needs: str) -> Check:
    return Check(name, CheckState.INSUFFICIENT, "no runs", needs, "No run has been compared.", REPORT_BOTH_SIDES)


def figures_with_runs(**counts: int) -> tuple[str, ...]:
    return tuple(name for name, count in counts.items() if count)
