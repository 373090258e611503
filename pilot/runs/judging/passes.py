"""Which runs a pass over an automation's history judges next. It goes newest first."""

import json
from typing import Any, NamedTuple

from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import Exact, IsNull
from pydantic_core import to_json

from pilot.core.comparison.rules import ComparisonRule
from pilot.runs.models import Automation, Divergence, Run, StoredObservation
from pilot.runs.models.measures import SCHEME
from pilot.storage.keyset import Listing, Position

Names = dict[str, bool]  # the fields and keys that rules name, and whether one ignores it as an output

_ANY_DIFFERENCE = ""  # what an outcome rule names: it excuses them all, also where the statuses agree
_SEARCHED_FOR_EACH = 50  # run that a batch may judge, which keeps each search short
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
    found = _first_of(within.filter(_open_to_rules(automation, automation.rejudge_names)), position, size)
    reached = found.position or (None if end_ns is None else (end_ns, 0))
    return Stretch(found.run_ids, (older.filter(time_ns__gte=reached[0]) if reached else older).count(), reached)


def names_to_search(automation: Automation, rule: ComparisonRule | None) -> Names | None:
    """Its `rejudge_names` once `rule` has come or gone. A pass for any other cause, old or new, visits every run."""
    pending = automation.rejudge_names if automation.is_rejudging else {}
    if rule is None or pending is None:
        return None
    name = _ANY_DIFFERENCE if rule.kind == "outcome" else rule.key or rule.field
    is_an_output = rule.kind == "ignore" and not (rule.field == "steps" and rule.key)  # a single step never was one
    names: Names = pending | {name: is_an_output or pending.get(name, False)}
    return names if len(names) <= _MOST_NAMES else None


def _open_to_rules(automation: Automation, names: Names) -> Q:
    """Runs that differ in what a rule names, or whose outputs it ignores. Also any that it could make a rerun, or
    make room for among the divergences. And any that an upgrade must count again, whatever rule came last before it.
    """
    overflow = automation.divergences.filter(signature=Divergence.OVERFLOW).values_list("pk", flat=True)
    # As the two kinds of JSON spell a name. `+ 0` keeps the search on the index of time.
    conditions: list[Any] = [
        ~Q(differences_json="") if name == _ANY_DIFFERENCE else Q(differences_json__contains=json.dumps(name))
        for name in names
    ]
    conditions += [Exact(F("divergence_id") + 0, pk) for pk in overflow]
    if mentions := [Q(document_json__contains=to_json(name).decode()) for name in names if names[name]]:
        current = StoredObservation.objects.filter(run=OuterRef("pk"), digest=OuterRef("current_digest"))
        # A value, as PostgreSQL may answer an EXISTS by searching every report that there is.
        conditions.append(IsNull(Subquery(current.filter(Q(*mentions, _connector=Q.OR)).values("digest")), False))
    return Q(*conditions, ~Q(scheme=SCHEME), has_earlier_results=True, _connector=Q.OR)


def _first_of(runs: QuerySet[Run], position: Position | None, size: int) -> Stretch:
    rows = runs.values_list("time_ns", "pk", named=True)
    listing = Listing([rows], by="time_ns")
    found = listing.after(position, size)
    return Stretch([run.pk for run in found], len(found), listing.position(found[-1]) if len(found) == size else None)
