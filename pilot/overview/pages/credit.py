"""Step credit as a table: steps down with a line for each side, and versions across."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.phrases import counted
from pilot.core.records.vocabulary import Side
from pilot.core.roles import Capability
from pilot.core.statistics.worsening import Way
from pilot.overview.schemas import CreditPageQuery
from pilot.overview.selectors.credit import Credit, Results, StepCredit, credit_of_sides
from pilot.versions import selectors
from pilot.versions.models import TOOK_EFFECT, Version, Workflow
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, page
from pilot.web.paging import paginate_list

_STEPS_PER_PAGE = 100
_VERSIONS_PER_PAGE = 6
_FIGURES = {"first_failure": ("first failure",)} | {word: (word, word) for word in ("retried", "blocked", "skipped")}


@dataclass(frozen=True)
class Cell:
    results: Results | None  # None: the version lacks the step
    link: str = ""
    event: str = ""  # began, renamed or ended
    old_id: str = ""
    worse: dict[Way, str] | None = None

    @property
    def figures(self) -> list[tuple[str, str]]:
        """The lesser ones that are not zero: each a `step_status` filter, and its words."""
        counts = self.results.counts if self.results else Counter()
        return [(status, counted(counts[status], *words)) for status, words in _FIGURES.items() if counts[status]]


class Finding(NamedTuple):
    side: Side
    step: StepCredit
    way: Way
    since: str
    before: float | None  # a share of the runs, or the median in milliseconds
    after: float | None


class _Lines:
    """The cells of one side."""

    def __init__(self, workflow: Workflow, side: Side, found: Credit, columns: list[Version], unlabelled: bool) -> None:
        scope = {"project_id": workflow.project.ref, "workflow": workflow.ref, "side": side, "sandbox": "false"}
        self._runs = reverse("runs", query=scope)
        self._columns, self._has_unlabelled = columns, unlabelled
        self._labels = {version.pk: version.label for version in found.versions}
        self._has_unrecorded = bool(found.unrecorded)
        self._users = Counter(step_id for step in found.steps for step_id in {step_id for _, step_id in step.cells})
        self._users.update(stray.step_id for stray in found.strays)

    def cells(self, step: StepCredit) -> list[Cell]:
        row = [_cell(step, version, self._labels.get(version.parent_id or 0), self._runs) for version in self._columns]
        # No filter follows a rename, or picks out the runs without a label. A link must not list other runs.
        is_exact = not self._has_unrecorded and self._users[step.history.step_id] == 1
        is_exact = is_exact and all(step_id == step.history.step_id for _, step_id in step.cells)
        link = _link(self._runs, step.history.step_id) if is_exact else ""
        if self._has_unlabelled:
            row.append(Cell(step.unlabelled, link if step.unlabelled.runs == step.total.runs else ""))
        return [*row, Cell(step.total, link)]


@page(Capability.READ)
def credit(request: PageRequest, pk: int) -> HttpResponse:
    workflow = get_object_or_404(selectors.visible_workflows(request.actor), pk=pk)
    return render(request, "overview/credit.html", credit_context(workflow, read_record(CreditPageQuery, request.GET)))


def credit_context(workflow: Workflow, query: CreditPageQuery) -> dict[str, Any]:
    asked = credit_of_sides(workflow, [query.side] if query.side else list(Side))
    silent = [side for side, found in asked.items() if not found.runs_by_label]
    sides = {side: found for side, found in asked.items() if side not in silent} or dict([asked.popitem()])
    either = next(iter(sides.values()))
    version_page = paginate_list(either.versions[::-1], _VERSIONS_PER_PAGE, query, "versions")
    step_page = paginate_list(list(range(len(either.steps))), _STEPS_PER_PAGE, query)
    columns = version_page.rows[::-1]
    has_unlabelled = any(step.unlabelled.runs for found in sides.values() for step in found.steps)
    lines = {side: _Lines(workflow, side, found, columns, has_unlabelled) for side, found in sides.items()}
    return {
        "workflow": workflow,
        "query": query,
        "silent": silent,
        "has_both": len(sides) > 1,
        "columns": [
            (version, [(side, found.runs_by_label[version.label]) for side, found in sides.items()])
            for version in columns
        ],
        "has_unlabelled": has_unlabelled,
        "rows": [
            (either.steps[place], [(side, lines[side].cells(found.steps[place])) for side, found in sides.items()])
            for place in step_page.rows
        ],
        "findings": [one for side, found in sides.items() for step in found.steps for one in _findings(side, step)],
        "unrecorded": dict(sum((Counter(found.unrecorded) for found in sides.values()), Counter[str]())),
        "strays": [(side, stray) for side, found in sides.items() for stray in found.strays],
        "step_page": step_page,
        "version_page": version_page,
    }


def _findings(side: Side, step: StepCredit) -> list[Finding]:
    def figure(way: Way, label: str) -> float | None:
        results = step.in_version(label)
        return results.p50_ms if way == "duration" else results.counts[way] / results.runs

    return [
        Finding(side, step, way, since, figure(way, since), figure(way, step.newest or ""))
        for way, since in step.worse.items()
    ]


def _cell(step: StepCredit, version: Version, parent_label: str | None, runs: str) -> Cell:
    step_id, earlier = step.history.ids.get(version.label), step.history.ids.get(parent_label or "")
    if step_id is None:
        return Cell(None, event="ended" if earlier and version.state in TOOK_EFFECT else "")
    event = "began" if earlier is None else "renamed" if earlier != step_id else ""
    link = _link(runs, step_id, workflow_version=version.label)
    worse = step.worse if version.label == step.newest else None
    return Cell(step.in_version(version.label), link, event if parent_label else "", earlier or "", worse)


def _link(runs: str, step_id: str, **more: str) -> str:
    return f"{runs}&{urlencode({**more, 'step': step_id})}"
