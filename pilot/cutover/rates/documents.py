"""Rates, as the API, the page and a decision's frozen evidence give them."""

from typing import Literal

from pydantic import Field

from pilot.web.api import Answer, Timestamp


class RateRow(Answer):
    """`difference` is the shadow's share less the current side's. Each bound is one-sided, at 95%, whenever read."""

    step_id: str | None = Field(description="Null for the whole run.")
    pairs: int
    current_failed: int
    shadow_failed: int
    only_current: int
    only_shadow: int
    difference: float
    lower: float
    upper: float
    left_out: int = Field(description="Pairs that succeeded, in which only the current side reached this step.")
    worse: list[Literal["failed", "left_out"]] = Field(description="What holds up `outcomes` or `step_outcomes`.")


class MeasureRow(Answer):
    """A varying number, over the newest pairs that succeeded. The shift and its bounds are shares of `current_mean`."""

    key: str
    pairs: int
    current_mean: float | None
    shadow_mean: float | None
    shift: float | None
    lower: float | None
    upper: float | None
    left_out: int
    worse: list[Literal["moved", "left_out"]]


class RateTable(Answer):
    finding: str
    workflow_version: str | None
    since: Timestamp | None = Field(description="The last restart or rollback.")
    max_failure_increase: float | None
    max_shift: float
    results: list[RateRow] = Field(description="The whole run, then each step in workflow order.")
    measures: list[MeasureRow]
