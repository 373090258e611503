from pilot.runs.models.automations import Automation, Divergence, ReportedVersion, Rule
from pilot.runs.models.counts import (
    DivergenceCount,
    DurationCount,
    MarkKind,
    RateCount,
    ReportCount,
    RuleCount,
    RunCount,
    RunMark,
    Span,
    StepOkCount,
    StepTally,
)
from pilot.runs.models.imports import Import, ImportedAutomation, ImportedReport, RefusedReport
from pilot.runs.models.runs import Acceptance, Run, StoredComparison, StoredEvent, StoredObservation

__all__ = [
    "Acceptance",
    "Automation",
    "Divergence",
    "DivergenceCount",
    "DurationCount",
    "Import",
    "ImportedAutomation",
    "ImportedReport",
    "MarkKind",
    "RateCount",
    "RefusedReport",
    "ReportCount",
    "ReportedVersion",
    "Rule",
    "RuleCount",
    "Run",
    "RunCount",
    "RunMark",
    "Span",
    "StepOkCount",
    "StepTally",
    "StoredComparison",
    "StoredEvent",
    "StoredObservation",
]
