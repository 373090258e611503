"""Rules excuse noise. An excused difference is still shown, and never makes a match."""

import json
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pilot.core.comparison.differences import Difference, exact_number, same_value, unmatched_refs
from pilot.core.comparison.steps import StepOutcome
from pilot.core.errors import RefusedError
from pilot.core.records.statuses import folded_status
from pilot.core.records.vocabulary import REF_LISTS
from pilot.core.validation.base import Record
from pilot.core.validation.leaks import screen_field
from pilot.core.validation.values import FieldValue, OptionalRef, OptionalStepId, list_of_at_most

RuleKind = Literal["ignore", "equivalent", "tolerance", "outcome"]
ComparedField = Literal[
    "status",
    "failure_category",
    "attempt_count",
    "evidence_refs",
    "verifier_result_refs",
    "review_result_refs",
    "claim_refs",
    "knowledge_candidate_refs",
    "fields",
    "steps",
]
_Bound = Annotated[float, Field(strict=True, ge=0)]


def spelled(difference_value: Any) -> str:
    """One side of a difference as a rule's pair spells it. A step is `STATUS[/CATEGORY][*OK_RESULTS]`, or empty.

    One with several items has a count of each ending in place of the first two, as in `2:failed+8:ok`.
    """
    if isinstance(difference_value, dict):
        step = StepOutcome(**difference_value)
        ending = f"{step.status}/{step.failure_category}" if step.failure_category else step.status
        endings = "+".join(f"{count}:{name}" for name, count in step.items.items()) if step.items else ending
        return f"{endings}*{step.ok_results}" if step.repeats else endings
    if difference_value is None:
        return ""
    return difference_value if isinstance(difference_value, str) else json.dumps(difference_value)


class ComparisonRule(Record):
    """With no `key`, a rule on `fields` or `steps` covers every key. Pairs are [current, shadow].

    An outcome rule says that the current side was at fault: it excuses every difference of a run with such statuses.
    """

    kind: RuleKind
    field: Annotated[ComparedField, Field(description="An outcome rule may leave it out.")]
    key: OptionalStepId = ""
    pairs: Annotated[tuple[tuple[FieldValue, FieldValue], ...], list_of_at_most(100)] = ()
    absolute: _Bound | None = None
    relative: _Bound | None = None
    failure_category: Annotated[OptionalRef, Field(description="For an outcome rule: the current side's.")] = ""

    @model_validator(mode="before")
    @classmethod
    def _an_outcome_is_of_statuses(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("kind") == "outcome" and values.get("field") in (None, ""):
            return {**values, "field": "status"}
        return values

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        has_bound = self.absolute is not None or self.relative is not None
        if self.key and self.field not in ("fields", "steps"):
            raise RefusedError("no_keys", "is only for the fields `fields` and `steps`", "key")
        if self.kind == "ignore" and self.field == "status":
            raise RefusedError("status_not_ignorable", "cannot be status; name equivalent statuses instead", "field")
        if (self.kind in ("equivalent", "outcome")) != bool(self.pairs):
            raise RefusedError("wrong_kind", "are required for an equivalent or outcome rule, and only there", "pairs")
        if self.kind == "outcome" and self.field != "status":
            raise RefusedError("wrong_kind", "must be status for an outcome rule", "field")
        if self.failure_category and self.kind != "outcome":
            raise RefusedError("wrong_kind", "is only for an outcome rule", "failure_category")
        if (self.kind == "tolerance") != has_bound:
            raise RefusedError("wrong_kind", "or relative is required for a tolerance, and only for that", "absolute")
        if self.kind == "tolerance" and self.field not in ("fields", "attempt_count"):
            raise RefusedError("not_a_number", "must be fields or attempt_count for a tolerance", "field")
        for value in (value for pair in self.pairs for value in pair if self.field == "fields"):
            screen_field(self.key, value)
        return self

    def ignores(self, field: str, key: str | None = None) -> bool:
        return self.kind == "ignore" and field == self.field and self.key in ("", key)

    def excuses(self, difference: Difference, judged_status: Callable[[str], str] = str.lower) -> bool:
        if self.kind == "outcome" or difference.field != self.field or (self.key and difference.key != self.key):
            return False
        current, shadow = difference.current, difference.shadow
        if self.kind == "ignore":
            return True
        if self.kind == "tolerance":
            return self._tolerates(exact_number(current), exact_number(shadow))
        if self.field in REF_LISTS:
            return self._pairs_off(*unmatched_refs(current, shadow))
        if self.field == "status":
            return self.names_statuses(current, shadow, judged_status)
        if self.field == "steps":
            current, shadow = spelled(current), spelled(shadow)
        return any(same_value(current, left) and same_value(shadow, right) for left, right in self.pairs)

    def names_statuses(self, current: str, shadow: str, judged_status: Callable[[str], str]) -> bool:
        """Those two are translated already."""
        seen = [folded_status(current), folded_status(shadow)]
        return any(seen == [folded_status(judged_status(spelled(s))) for s in pair] for pair in self.pairs)

    def _tolerates(self, current: Decimal | None, shadow: Decimal | None) -> bool:
        if current is None or shadow is None:
            return False
        absolute, relative = (Decimal(repr(bound or 0)) for bound in (self.absolute, self.relative))
        return abs(current - shadow) <= max(absolute, relative * abs(current))

    def _pairs_off(self, missing: list[str], extra: list[str]) -> bool:
        """Every missing and extra ref has its partner. An empty partner lets a ref stand alone."""
        lacking, spare = Counter(missing), Counter(extra)
        pairs = [(spelled(left), spelled(right)) for left, right in self.pairs]
        for left, right in pairs:
            paired = min(lacking[left], spare[right])
            lacking[left] -= paired
            spare[right] -= paired
        return all((ref, "") in pairs for ref in +lacking) and all(("", ref) in pairs for ref in +spare)
