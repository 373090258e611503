"""Turns conditions on runs into a query that reads one index in time order, and stops when a page is full.

Neither planner can be left to choose. SQLite has no statistics, and PostgreSQL assumes that matches are spread evenly
through time, which those of an old version or a retired automation are not. So one condition leads, and the others
are put in a form that no index can serve.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import (
    BigIntegerField,
    BooleanField,
    ExpressionWrapper,
    F,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
    Value,
)
from django.db.models.functions import Coalesce, StrIndex
from django.db.models.lookups import GreaterThan, IsNull

from pilot.runs.models import MarkKind, Run, RunMark
from pilot.runs.models.runs import IN_ANY_AUTOMATION
from pilot.storage.keyset import Branches

UNINDEXED_TIME = ExpressionWrapper(F("time_ns") + 0, output_field=BigIntegerField())
_MOST_BRANCHES = 200
# The columns before the time in each index, narrowest first. Marks rank after the first two.
_BEFORE_MARKS = (("input_ref",), ("divergence_id",))
_AFTER_MARKS = (
    *(("current_version_id",), ("shadow_version_id",)),
    *(("automation_id", "verdict"), ("automation_id",), ("verdict",)),
)


class Mark(NamedTuple):
    kind: MarkKind
    refs: Collection[int]
    key: str


class Stream(NamedTuple):
    """Runs that meet all of these."""

    columns: Mapping[str, Collection[Any]]  # the values that each may have
    marks: Sequence[Mark] = ()
    tests: Sequence[Q] = ()  # that no index serves
    few: Q | None = None  # on the ref, and met by so few runs that they can all be sorted
    times: Sequence[tuple[str, int]] = ()  # each a lookup, such as gte, and its bound

    @property
    def is_empty(self) -> bool:
        return not all(self.columns.values()) or not all(mark.refs for mark in self.marks)


def has_mark(kinds: Collection[MarkKind], refs: Collection[int], key: str) -> Q:
    marks = RunMark.objects.filter(_unindexed(Q(kind__in=kinds, ref__in=refs, key=key)), run=OuterRef("pk"))
    return finds_one(marks)


def holds_any(column: str, texts: Collection[str]) -> Q:
    """Not LIKE, which ignores letter case on SQLite."""
    places = [StrIndex(column, Value(text, output_field=TextField())) for text in texts]
    return reduce(or_, (Q(GreaterThan(place, 0)) for place in places))


def in_time_order(stream: Stream, runs: QuerySet[Run]) -> Branches[Run]:
    """Its rows have a `position` and a `tie` to be ordered by."""
    columns, marks = dict(stream.columns), list(stream.marks)
    leading = () if stream.few else _leading(columns, _BEFORE_MARKS if marks else (*_BEFORE_MARKS, *_AFTER_MARKS))
    branches = {column: columns.pop(column) for column in leading}
    leading_mark = marks.pop(0) if marks and not (stream.few or leading) else None

    tests = [Q(**{f"{column}__in": values}) for column, values in columns.items()]
    tests += [has_mark([mark.kind], mark.refs, mark.key) for mark in marks]
    passing = [_unindexed(test) for test in (*tests, *stream.tests)]
    in_time = [Q(**{f"position__{how}": bound}) for how, bound in stream.times]
    runs = runs.annotate(position=UNINDEXED_TIME if stream.few else F("time_ns"), tie=F("pk"))
    if leading_mark is None:
        return Branches(
            runs.filter(stream.few or (Q() if leading else IN_ANY_AUTOMATION), *passing, *in_time), branches
        )

    # Not a join: SQLite would then read every mark of each ref.
    marked = RunMark.objects.annotate(position=F("time_ns"), tie=F("run_id"))
    marked = marked.filter(*in_time, kind=leading_mark.kind, key=leading_mark.key)
    if passing:
        marked = marked.filter(finds_one(Run.objects.filter(*passing, pk=OuterRef("run_id"))))
    return Branches(runs, {"ref": leading_mark.refs}, through=marked)


def _leading(columns: Mapping[str, Collection[Any]], indexes: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """A column that may have very many values narrows too little to pay for a branch each."""
    usable = {column for column, values in columns.items() if len(values) <= _MOST_BRANCHES}
    return next((index for index in indexes if usable.issuperset(index)), ())


def _unindexed(test: Q) -> Coalesce:
    return Coalesce(ExpressionWrapper(test, output_field=BooleanField()), False)


def finds_one(rows: QuerySet[Any]) -> Q:
    """Not EXISTS, for which PostgreSQL may first read every row that could match."""
    return Q(IsNull(Subquery(rows.values("pk")[:1]), False))
