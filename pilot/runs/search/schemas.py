"""The filters of a run list. One record serves the page, the API and the export."""

from typing import Annotated, Literal

from pydantic import Field

from pilot.core.records.vocabulary import Side, Verdict
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, OptionalStepId, SafeSummary, list_of_at_most
from pilot.runs.search.tags import TagFilter
from pilot.web.filters import Id, Moment
from pilot.web.paging import PageQuery

EvidenceFigure = Literal[
    "compared",
    "match",
    "excused",
    "mismatch",
    "missing",
    "refused",
    "unconfirmed",
    "waived",
    "passed_over",
    "pending",
    "overdue",
    "doubtful",
    "undated",
    "reruns",
    "derived",
    "copies",
    "without_outputs",
    "unlisted",
    "steps_on_current_alone",
    "current_failed",
    "both_failed",
    "failed_results",
]
RateFigure = Literal["pairs", "current_failed", "shadow_failed", "only_current", "only_shadow", "left_out"]


class RunFilter(Record):
    project_id: OptionalRef = ""
    automation_id: OptionalRef = ""
    run_id: OptionalRef = ""
    sandbox: Annotated[bool | None, Field(description="Only runs of sandbox automations, or none of them.")] = None
    q: Annotated[SafeSummary, Field(description="The start of a run id, or a whole input ref.")] = ""
    verdict: Annotated[tuple[Verdict, ...], list_of_at_most(len(Verdict))] = ()
    since: Annotated[Moment, Field(description="From this date or time on; UTC unless it has an offset.")] = ""
    until: Annotated[Moment, Field(description="Before this date or time.")] = ""
    input_ref: OptionalRef = ""
    divergence: Id | None = None
    rule: Annotated[Id | None, Field(description="Runs in which this rule excuses a difference.")] = None
    evidence: Annotated[
        EvidenceFigure | None, Field(description="The runs behind this figure of one automation's readiness.")
    ] = None
    rate: Annotated[
        RateFigure | None, Field(description="The runs behind this figure of one automation's rates, or of `step`'s.")
    ] = None
    tag: Annotated[TagFilter, Field(description="KEY:VALUE or KEY = VALUE. `KEY:` is its further values.")] = ""
    flag: Literal["anomaly", "current_failed", "derived"] | None = None
    workflow: OptionalRef = ""
    workflow_version: OptionalRef = ""
    step: Annotated[OptionalStepId, Field(description="Runs that reported this StepId.")] = ""
    step_status: Literal["ok", "blocked", "failed", "skipped", "first_failure", "retried"] | None = None
    side: Annotated[Side | None, Field(description="The side that the workflow and step filters look at.")] = None


class RunQuery(PageQuery, RunFilter):
    pass


class TimelineQuery(RunQuery):
    """A run's page. The filters are those of the list that it was opened from, and the cursor pages one timeline."""

    timeline: Side | None = None


_Number = Annotated[int, Field(ge=0, lt=2**63 - 1)]


class Refresh(Record):
    """What a polling page shows now: the ids of its rows, where the top one stood, and a hash of how they stand."""

    rows: Annotated[str, Field(pattern=r"^([0-9]{1,18}(\.[0-9]{1,18}){0,499})?$")] = ""
    top_time: _Number = 0
    top_id: _Number = 0
    shown: _Number = 0
