from pilot.runs.models.automations import Automation, Divergence, ReportedVersion, Rule, Waiver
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
from pilot.runs.models.segments import DivergenceSegmentCount, Segment, SegmentCount

__all__ = [
    "Acceptance",
    "Automation",
    "Divergence",
    "DivergenceCount",
    "DivergenceSegmentCount",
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
    "Segment",
    "SegmentCount",
    "Span",
    "StepOkCount",
    "StepTally",
    "StoredComparison",
    "StoredEvent",
    "StoredObservation",
    "Waiver",
]
