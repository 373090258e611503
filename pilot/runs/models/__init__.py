from pilot.runs.models.automations import Automation, Divergence, ReportedVersion, Rule
from pilot.runs.models.counts import Kind, ReportCount, RunMark, Span, StepTally, Tally
from pilot.runs.models.runs import Run, StoredComparison, StoredEvent, StoredObservation

__all__ = [
    "Automation",
    "Divergence",
    "Kind",
    "ReportCount",
    "ReportedVersion",
    "Rule",
    "Run",
    "RunMark",
    "Span",
    "StepTally",
    "StoredComparison",
    "StoredEvent",
    "StoredObservation",
    "Tally",
]
