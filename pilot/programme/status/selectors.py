"""The database works out each phase, so that counting, filtering and sorting read no row that is not shown."""

import re
import time
from collections import Counter
from datetime import date
from typing import Any

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import NullIf, StrIndex

from pilot.core.actor import SYSTEM, Actor
from pilot.core.readiness import ReadinessVerdict
from pilot.core.readiness.advice import REPORT_BOTH_SIDES
from pilot.core.times import from_ns
from pilot.cutover.decisions.selectors import proposed_decisions
from pilot.cutover.readiness.documents import Readiness
from pilot.cutover.readiness.last_known import NOT_READY, LastKnown
from pilot.programme.status.schemas import Phase, Sort, Status, StatusQuery, StatusRow
from pilot.runs.automations.selectors import has_a_run, visible_automations
from pilot.runs.models import Automation

_END_OF_A_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z])")
_SECONDS_FOR_ONE = 1
# After any cutover in trouble, what is nearest to a decision comes first, and what is done comes last.
_BY_URGENCY: tuple[Phase, ...] = ("proposed", "ready", "rolled_back", "shadowing", "not_started", "cut_over")
_NAME = ("project__ref", "ref")


def read_status(actor: Actor, query: StatusQuery, *, seconds: float) -> Status:
    """By project and name. `seconds` may go on judging what has just changed."""
    standings = Standings.judging(chosen_automations(actor, query), seconds)
    return Status(as_of=standings.today, results=standings.rows())


def chosen_automations(actor: Actor, query: StatusQuery, *, sandboxes: bool = False) -> QuerySet[Automation]:
    """Sandboxes are no migrations."""
    found = visible_automations(actor).filter(is_sandbox=sandboxes, archived=query.archived)
    found = found.filter(project__ref=query.project_id) if query.project_id else found
    return found.filter(owner=query.owner) if query.owner else found


def status_of(automation: Automation, readiness: Readiness | None = None) -> StatusRow | None:
    """`readiness` saves judging it again. None if it has just been withdrawn."""
    one = visible_automations(SYSTEM).filter(pk=automation.pk)
    last = LastKnown.just_judged(readiness) if readiness else LastKnown.judging(one, _SECONDS_FOR_ONE)
    return next(iter(Standings(one, last).rows()), None)


class Standings:
    """Where some automations stand."""

    def __init__(self, automations: QuerySet[Automation], last: LastKnown) -> None:
        self.today, self._last = from_ns(time.time_ns()).date(), last
        self._proposals = proposed_decisions(SYSTEM).filter(automation=OuterRef("pk")).values("pk")
        self._found: QuerySet[Any] = automations.annotate(
            verdict=last.value("verdict"), ready_on=last.value("ready_on"), has_runs=has_a_run()
        ).annotate(phase=self._phase(), late=self._late(self.today))

    @classmethod
    def judging(cls, automations: QuerySet[Automation], seconds: float) -> "Standings":
        return cls(automations, LastKnown.judging(automations.filter(has_a_run()), seconds))

    def counts(self) -> Counter[tuple[Phase, bool]]:
        """By phase and lateness."""
        counted = self._found.values_list("phase", "late").annotate(n=Count("pk"))
        return Counter({(phase, late): n for phase, late, n in counted})

    def rows(
        self, sort: Sort = "name", reverse: bool = False, part: slice = slice(None), **only: Any
    ) -> list[StatusRow]:
        """`only` may name a `phase`, and `late`."""
        found = self._found.filter(**only).order_by(*self._ordering(sort, reverse))
        found = found.annotate(
            advice=self._last.value("next_step"),
            judged_ns=F("last_readiness__as_of_ns"),
            proposal=Subquery(self._proposals[:1]),
        )
        names = ("owner", "due", "phase", "verdict", "advice", "ready_on", "late", "proposal", "has_runs", "judged_ns")
        return [self._row(one) for one in found.values("pk", *_NAME, *names)[part]]

    def _row(self, one: dict[str, Any]) -> StatusRow:
        just_judged = self._last.judged.get(one["pk"])
        judged_ns = just_judged.as_of if just_judged else one["judged_ns"]
        return StatusRow(
            id=one["pk"],
            project_id=one["project__ref"],
            automation_id=one["ref"],
            owner=one["owner"] or None,
            verdict=one["verdict"] if one["has_runs"] else ReadinessVerdict.INSUFFICIENT_EVIDENCE,
            judged_at=judged_ns if one["verdict"] else None,
            next_step=_next_step(one),
            ready_on=one["ready_on"] and max(one["ready_on"], self.today),  # it may be from before midnight
            **{name: one[name] for name in ("due", "phase", "late", "proposal")},
        )

    def _phase(self) -> Case:
        return Case(
            When(stage=Automation.Stage.CUT_OVER, then=Value("cut_over")),
            When(Exists(self._proposals), then=Value("proposed")),
            When(verdict=ReadinessVerdict.READY.value, then=Value("ready")),
            When(stage=Automation.Stage.ROLLED_BACK, then=Value("rolled_back")),
            When(has_runs=True, then=Value("shadowing")),
            default=Value("not_started"),
        )

    @staticmethod
    def _late(today: date) -> Case:
        return Case(
            When(Q(stage=Automation.Stage.CUT_OVER) | Q(due=None), then=False),
            When(Q(due__lt=today) | Q(due__lt=F("ready_on")), then=True),
            default=False,
        )

    @staticmethod
    def _ordering(name: Sort, reverse: bool) -> list[Any]:
        keys: list[Any]
        if name == "name":
            keys = [F(key) for key in _NAME]
        elif name == "phase":
            # Spelled as a search in text, so that the phase is worked out once for each row.
            rank = StrIndex(Value(" ".join(_BY_URGENCY)), F("phase"))
            is_unwell = Q(stage=Automation.Stage.CUT_OVER, verdict__in=NOT_READY)
            keys = [Case(When(is_unwell, then=0), default=rank), F("due")]
        elif name == "late":
            keys = [Case(When(late=True, then=0), default=1), F("due")]
        else:
            keys = [NullIf("owner", Value(""), output_field=TextField()) if name == "owner" else F(name)]
        return [*(key.desc(nulls_last=True) if reverse else key.asc(nulls_last=True) for key in keys), *_NAME]


def _next_step(one: dict[str, Any]) -> str:
    if one["phase"] == "proposed":
        return f"Approve or decline decision {one['proposal']}."
    if one["phase"] == "ready":
        return "Propose the cutover."
    if not one["has_runs"]:
        return REPORT_BOTH_SIDES
    return _END_OF_A_SENTENCE.split(one["advice"] or "Wait a moment for its readiness to be judged.", 1)[0]
