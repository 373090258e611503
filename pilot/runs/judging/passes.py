"""Which runs a pass over an automation's history judges next. It goes newest first."""

from typing import NamedTuple

from django.db.models import Count, Expression, OuterRef, Q, QuerySet, Subquery
from pydantic_core import to_json

from pilot.core.comparison.rules import ComparisonRule
from pilot.core.records.vocabulary import Verdict
from pilot.runs.models import Automation, Run, StoredObservation
from pilot.storage.keyset import Listing, Position

_SEARCHED_FOR_EACH = 20  # run that a batch may judge, which bounds how long it holds the lock
_MOST_NAMES = 20  # each is one more search of every report


class Stretch(NamedTuple):
    run_ids: list[int]  # to judge
    passed: int  # with those that are left as they are
    position: Position | None  # None: the pass is over


def next_stretch(automation: Automation, size: int) -> Stretch:
    runs, position = Run.objects.filter(automation=automation), automation.rejudge_position
    if automation.rejudge_names is None:
        return _first_of(runs, position, size)
    older = runs.filter(time_ns__lt=position[0]) if position else runs
    searched = size * _SEARCHED_FOR_EACH
    end_ns = older.order_by("-time_ns").values_list("time_ns", flat=True)[searched:].first()
    within = runs if end_ns is None else runs.filter(time_ns__gte=end_ns)
    found = _first_of(_open_to_rules(within, automation.rejudge_names), position, size)
    reached = found.position or (None if end_ns is None else (end_ns, 0))
    return Stretch(found.run_ids, (older.filter(time_ns__gte=reached[0]) if reached else older).count(), reached)


def names_to_search(automation: Automation, rule: ComparisonRule | None) -> list[str] | None:
    """Its `rejudge_names` once `rule` has come or gone. A pass for any other cause, old or new, visits every run."""
    pending = automation.rejudge_names if automation.is_rejudging else []
    if rule is None or pending is None:
        return None
    # Only what is ignored matters to a match, as it is no output. A single step never was one.
    matters = rule.kind == "ignore" and not (rule.field == "steps" and rule.key)
    names = list(dict.fromkeys([*pending, *[rule.key or rule.field] * matters]))
    return names if len(names) <= _MOST_NAMES else None


def _open_to_rules(runs: QuerySet[Run], names: list[str]) -> QuerySet[Run]:
    """No rule changes a match of just two reports, unless they name what it ignores. A third could be a rerun."""
    weight: Expression = Count("pk")
    if names:
        mentions = Q(*(Q(document_json__contains=to_json(name).decode()) for name in names), _connector=Q.OR)
        weight += Count("pk", filter=mentions)
    reports = StoredObservation.objects.filter(run=OuterRef("pk")).values("run").annotate(weight=weight)
    return runs.alias(weight=Subquery(reports.values("weight"))).filter(~Q(verdict=Verdict.MATCH) | Q(weight__gt=2))


def _first_of(runs: QuerySet[Run], position: Position | None, size: int) -> Stretch:
    rows = runs.values_list("time_ns", "pk", named=True)
    listing = Listing([rows], by="time_ns")
    found = listing.after(position, size)
    return Stretch([run.pk for run in found], len(found), listing.position(found[-1]) if len(found) == size else None)
