"""The verdict on one run."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from pilot.core.comparison.differences import (
    Difference,
    Document,
    VersionBridge,
    field_differences,
    ref_differences,
    scalar_differences,
    step_differences,
    with_step_map,
)
from pilot.core.comparison.rules import ComparisonRule
from pilot.core.records.reports import Observation
from pilot.core.records.statuses import folded_status
from pilot.core.records.vocabulary import REF_LISTS, Origin, Verdict
from pilot.core.settings import ComparisonSettings
from pilot.core.times import SECOND, to_ns

DERIVED_REF_LISTS = ("evidence_refs",)
_NO_VALUES = frozenset((None, ""))
_NAMED_IN_A_CAUSE = ("status", "failure_category")
_ALWAYS_VARYING = ("status", "failure_category", "attempt_count", "steps")


class ImportedRow(NamedTuple):
    """Where the latest import that holds a report has it."""

    import_id: int
    imported_ns: int
    position: int  # among the import's rows
    row_digest: int  # the same for one row of one file, whichever side it is given to


class Report(NamedTuple):
    """A stored observation. It may have been posted, imported, or both."""

    document: Document
    observed_ns: int
    digest: int
    origin: str = Origin.POSTED
    revision: int = 0
    received_ns: int = 0
    only_imported: bool = False
    row: ImportedRow | None = None

    @property
    def attempt(self) -> int:
        return int(self.document.get("attempt_count", 0))

    @property
    def label(self) -> str:
        return str(self.document.get("workflow_version", ""))

    @property
    def trace_id(self) -> str:
        return str(self.document["run"].get("trace_id", ""))

    @property
    def is_undated(self) -> bool:
        """A post with no time is about now. An imported row with none could be of any age."""
        return self.only_imported and "observed_at" not in self.document


class Meaning(Enum):
    """Which of an automation's lists a status is in. One that is in none is final."""

    IN_FLIGHT = auto()
    SUCCESS = auto()
    FAILURE = auto()
    UNLISTED = auto()


class Comparison(NamedTuple):
    """`deadline_ns` is when the verdict changes if nothing more arrives."""

    verdict: Verdict
    differences: Sequence[Difference] = ()
    deadline_ns: int | None = None
    status_only: bool = False


def digest_of(content: bytes) -> int:
    """63 bits of SHA-256. A digest only has to tell apart the reports of one run, or the causes of one automation."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1


class Judge:
    """Applies one automation's settings and rules. `rules` maps each rule's id to it."""

    def __init__(self, settings: ComparisonSettings, rules: Mapping[int, ComparisonRule] | None = None) -> None:
        # A status's own spelling comes first: a map that 1.0.0 stored may translate `a-b` and `a_b` differently.
        spellings = (folded_status, str.lower)
        self._translations = {
            spell(old): new.lower() for spell in spellings for old, new in settings.status_map.items()
        }
        # Later lists win, so a status that is in two of them has one meaning.
        self._meanings = {
            **dict.fromkeys(map(folded_status, settings.failure_statuses), Meaning.FAILURE),
            **dict.fromkeys(map(folded_status, settings.success_statuses), Meaning.SUCCESS),
            **dict.fromkeys(map(folded_status, settings.in_flight_statuses), Meaning.IN_FLIGHT),
        }
        self.meaning = lru_cache(maxsize=256)(self._meaning)
        self._grace_ns = settings.grace_seconds * SECOND
        self.by_rates = settings.comparison == "rates"
        self.varying = dict.fromkeys(settings.varying if self.by_rates else ())
        self._step_map = settings.step_map
        self._rules = rules or {}
        self._outcomes = {pk: rule for pk, rule in self._rules.items() if rule.kind == "outcome"}
        self._ignoring = [rule for rule in self._rules.values() if rule.kind == "ignore"]

    def under(self, settings: ComparisonSettings) -> "Judge":
        """With the same rules."""
        return Judge(settings, self._rules)

    def translated(self, status: str) -> str:
        return self._translations.get(own := status.lower()) or self._translations.get(folded_status(status), own)

    def _meaning(self, status: str) -> Meaning:
        return self._meanings.get(folded_status(self.translated(status)), Meaning.UNLISTED)

    def status(self, report: Report) -> str:
        return self.translated(report.document["status"])

    def is_final(self, report: Report) -> bool:
        return self.meaning(report.document["status"]) is not Meaning.IN_FLIGHT

    def is_success(self, report: Report) -> bool:
        return self.meaning(report.document["status"]) is Meaning.SUCCESS

    def have_one_status(self, one: Report, other: Report) -> bool:
        if one.document["status"] == other.document["status"]:
            return True
        return folded_status(self.status(one)) == folded_status(self.status(other))

    def ignores(self, field: str, key: str | None = None) -> bool:
        return bool(self._ignoring) and any(rule.ignores(field, key) for rule in self._ignoring)

    def paired(self, bridge: VersionBridge | None, shadow: Report) -> VersionBridge | None:
        """All that pairs two StepIds in a run: its versions' renames, and `step_map`."""
        return with_step_map(bridge, self._step_map, shadow.document)

    def compare(
        self,
        current: Report | None,
        shadow: Report | None,
        now_ns: int,
        find_bridge: Callable[[], VersionBridge | None] = lambda: None,
        restarted_ns: int = 0,
    ) -> Comparison:
        """`restarted_ns` is when a side that had finished began again, which starts a new grace."""
        finished = [side for side in (current, shadow) if side and self.is_final(side)]
        if not finished:
            return Comparison(Verdict.PENDING)
        if len(finished) == 1 and now_ns < (deadline := max(finished[0].observed_ns, restarted_ns) + self._grace_ns):
            return Comparison(Verdict.PENDING, deadline_ns=deadline)
        if current is None or shadow is None:
            return Comparison(Verdict.MISSING_SHADOW if current else Verdict.MISSING_CURRENT)

        differences = []
        if not self.have_one_status(current, shadow):
            differences.append(Difference("status", None, self.status(current), self.status(shadow)))
        status_only = _has_status_only(current, shadow)
        if len(finished) == 1:
            # One side hangs. The rest of its report is unfinished, and no rule makes a hang agree.
            return Comparison(Verdict.MISMATCH, differences, status_only=status_only)
        differences += _other_differences(current, shadow, lambda: self.paired(find_bridge(), shadow))
        if not differences:
            return Comparison(Verdict.MATCH, status_only=status_only)
        if self.by_rates:
            has_failed = not (self.is_success(current) and self.is_success(shadow))
            differences = [
                found._replace(excused_by="chance") if has_failed or self._varies(found) else found
                for found in differences
            ]
        differences = [self._with_excuse(difference) for difference in differences]
        for rule_id, rule in self._outcomes.items():
            if self.blames_the_current_side(rule, current.document, shadow.document["status"]):
                excuse: dict[str, Any] = {"excused_by": "rule", "rule_id": rule_id}
                differences = [found if found.excused_by else found._replace(**excuse) for found in differences]
        verdict = Verdict.EXCUSED if all(difference.excused_by for difference in differences) else Verdict.MISMATCH
        return Comparison(verdict, differences, status_only=status_only)

    def blames_the_current_side(self, rule: ComparisonRule, current: Document, shadow_status: str) -> bool:
        """Never where it succeeded, whatever the statuses meant when the rule was made."""
        return (
            self.meaning(current["status"]) in (Meaning.FAILURE, Meaning.UNLISTED)
            and rule.failure_category in ("", current.get("failure_category"))
            and rule.names_statuses(self.translated(current["status"]), self.translated(shadow_status), self.translated)
        )

    def _varies(self, difference: Difference) -> bool:
        return difference.field in _ALWAYS_VARYING or (difference.key or difference.field) in self.varying

    def _with_excuse(self, difference: Difference) -> Difference:
        if not difference.excused_by:
            for rule_id, rule in self._rules.items():
                if rule.excuses(difference, self.translated):
                    return difference._replace(excused_by="rule", rule_id=rule_id)
        return difference


def _other_differences(
    current: Report, shadow: Report, find_bridge: Callable[[], VersionBridge | None]
) -> list[Difference]:
    had, got = current.document, shadow.document
    if shadow.origin == Origin.DERIVED:  # a runner's events say nothing of the rest
        return [*scalar_differences(had, got), *ref_differences(had, got, DERIVED_REF_LISTS)]
    return [
        *scalar_differences(had, got),
        *ref_differences(had, got),
        *field_differences(had, got),
        *step_differences(had, got, find_bridge),
    ]


def _has_status_only(current: Report, shadow: Report) -> bool:
    had, got = current.document, shadow.document
    if shadow.origin == Origin.DERIVED:
        return not any(field in had or field in got for field in DERIVED_REF_LISTS)
    if "steps" in had and "steps" in got:
        return False
    for side in (had, got):
        if not (_NO_VALUES.issuperset(side.get("fields", {}).values()) and side.keys().isdisjoint(REF_LISTS)):
            return False
    return True


def cause_of(differences: Iterable[Difference]) -> tuple[int, list[dict[str, Any]]]:
    """What still differs after rules and versions, and its signature. Hashes are sorted, so no StepId is."""
    cause = [
        {"field": found.field, "key": found.key}
        | ({"current": found.current, "shadow": found.shadow} if found.field in _NAMED_IN_A_CAUSE else {})
        for found in differences
        if found.excused_by in (None, "divergence")
    ]
    hashes = sorted(hashlib.sha256(json.dumps(part).encode()).digest() for part in cause)
    return digest_of(b"".join(hashes)), cause


def compare_observations(
    current: Observation | None,
    shadow: Observation | None,
    *,
    settings: ComparisonSettings | None = None,
    rules: Sequence[ComparisonRule] = (),
    now: datetime | None = None,
) -> Comparison:
    """Judges two observations as the server does. A difference's `rule_id` is its rule's place in `rules`."""
    now = now or datetime.now(UTC)

    def report(observation: Observation | None) -> Report | None:
        if observation is None:
            return None
        document = observation.model_dump(mode="json", exclude_defaults=True)
        return Report(document, to_ns(observation.observed_at or now), digest=0)

    judge = Judge(settings or ComparisonSettings(), dict(enumerate(rules)))
    return judge.compare(report(current), report(shadow), to_ns(now))
