"""Step credit as a table: steps down, versions across."""

from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.roles import Capability
from pilot.overview.schemas import CreditPageQuery
from pilot.overview.selectors.credit import Results, StepCredit, step_credit
from pilot.versions import selectors
from pilot.versions.models import TOOK_EFFECT, Version
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, page
from pilot.web.paging import paginate_list

_STEPS_PER_PAGE = 100
_VERSIONS_PER_PAGE = 6


@dataclass(frozen=True)
class Cell:
    results: Results | None  # None: the version lacks the step
    link: str = ""
    event: str = ""  # began, renamed or ended
    old_id: str = ""


@page(Capability.READ)
def credit(request: PageRequest, pk: int) -> HttpResponse:
    workflow = get_object_or_404(selectors.visible_workflows(request.actor), pk=pk)
    query = read_record(CreditPageQuery, request.GET)
    found = step_credit(workflow, query.side)
    version_page = paginate_list(found.versions[::-1], _VERSIONS_PER_PAGE, query, "versions")
    step_page = paginate_list(found.steps, _STEPS_PER_PAGE, query)
    columns = version_page.rows[::-1]
    labels = {version.pk: version.label for version in found.versions}
    counted = {"project_id": workflow.project.ref, "workflow": workflow.ref, "side": query.side, "sandbox": "false"}
    runs = reverse("runs", query=counted)
    has_unlabelled = any(step.unlabelled.runs for step in found.steps)
    users = Counter(step_id for step in found.steps for step_id in {step_id for _, step_id in step.cells})
    users.update(stray.step_id for stray in found.strays)

    def cells(step: StepCredit) -> list[Cell]:
        row = [_cell(step, version, labels.get(version.parent_id or 0), runs) for version in columns]
        # No filter follows a rename, or picks out the runs without a label. A link must not list other runs.
        is_exact = not found.unrecorded and users[step.history.step_id] == 1
        is_exact = is_exact and all(step_id == step.history.step_id for _, step_id in step.cells)
        link = _link(runs, step.history.step_id) if is_exact else ""
        if has_unlabelled:
            row.append(Cell(step.unlabelled, link if step.unlabelled.runs == step.total.runs else ""))
        return [*row, Cell(step.total, link)]

    context = {
        "workflow": workflow,
        "credit": found,
        "query": query,
        "columns": [(version, found.runs_by_label[version.label]) for version in columns],
        "has_unlabelled": has_unlabelled,
        "rows": [(step, cells(step)) for step in step_page.rows],
        "rises": [
            (step, label, results)
            for step in found.steps
            for (label, _), results in step.cells.items()
            if results.rose_since
        ],
        "step_page": step_page,
        "version_page": version_page,
    }
    return render(request, "overview/credit.html", context)


def _cell(step: StepCredit, version: Version, parent_label: str | None, runs: str) -> Cell:
    step_id, earlier = step.history.ids.get(version.label), step.history.ids.get(parent_label or "")
    if step_id is None:
        return Cell(None, event="ended" if earlier and version.state in TOOK_EFFECT else "")
    event = "began" if earlier is None else "renamed" if earlier != step_id else ""
    link = _link(runs, step_id, workflow_version=version.label)
    return Cell(step.in_version(version.label), link, event if parent_label else "", earlier or "")


def _link(runs: str, step_id: str, **more: str) -> str:
    return f"{runs}&{urlencode({**more, 'step': step_id})}"
