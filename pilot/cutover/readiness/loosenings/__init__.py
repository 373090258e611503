"""Everything that makes an automation's readiness easier to reach, each once, with its author."""

from pilot.cutover.readiness.documents import Loosening, Readiness
from pilot.cutover.readiness.loosenings.excuses import excuses, waivers
from pilot.cutover.readiness.loosenings.left_out import earlier_rates, left_out
from pilot.cutover.readiness.loosenings.settings import loosened_settings
from pilot.runs.evidence.selectors import RunEvidence


def loosenings_of(evidence: RunEvidence, readiness: Readiness) -> list[Loosening]:
    """What excuses runs comes first, by how many. The others follow, oldest first."""
    others = [
        *earlier_rates(evidence),
        *waivers(evidence),
        *loosened_settings(evidence.automation),
        *left_out(evidence.automation, readiness),
    ]
    found = [*excuses(evidence), *sorted(others, key=lambda loosening: loosening.at or 0)]
    began_ns = evidence.facts.oldest_ns
    return [
        one.model_copy(update={"after_first_run": began_ns is not None and (one.at or 0) > began_ns}) for one in found
    ]
