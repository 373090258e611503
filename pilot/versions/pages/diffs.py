"""What templates/versions/diff.html shows of two versions."""

from typing import Any

from pilot.core.stepids.advice import explain_hint, explain_missed_hint
from pilot.core.stepids.alignment import diff_rows
from pilot.core.stepids.definitions import WorkflowDef
from pilot.core.stepids.stability import StepIdReport
from pilot.versions.pages.graph import CHANGES, NodeStyle, change_style, graph_json
from pilot.versions.schemas import DiffPageQuery
from pilot.web.paging import paginate_list

ROWS_PER_PAGE = 200
_HINTS_SHOWN = 20


def diff_context(
    parent: WorkflowDef | None,
    child: WorkflowDef,
    report: StepIdReport,
    *,
    is_final: bool = False,
    query: DiffPageQuery | None = None,
) -> dict[str, Any]:
    rows = diff_rows(parent, child, report)
    listed = [row for row in rows if row.change != "same"] if query and query.only_changes else rows
    if is_reordered := parent is not None and len(listed) > ROWS_PER_PAGE:
        listed = sorted(listed, key=lambda row: row.change == "same")
    shown = paginate_list(listed, ROWS_PER_PAGE, query)
    return {
        "report": report,
        "is_first": parent is None,
        # In a first version every step is new, and marking them all would say nothing.
        "graph": graph_json(parent, child, rows, change_style if parent else lambda _: NodeStyle("idle", [])),
        "step_count": len(rows),
        "step_page": shown,
        "is_reordered": is_reordered,
        "step_rows": [(row, *CHANGES.get(row.change, ("", "idle"))) for row in shown.rows],
        "hints": [
            explain_missed_hint(hint) if is_final else explain_hint(hint, child)
            for hint in report.rename_hints[:_HINTS_SHOWN]
        ],
        "more_hints": max(len(report.rename_hints) - _HINTS_SHOWN, 0),
    }


def renamable(report: StepIdReport) -> dict[str, list[str]] | None:
    """The ids between which a rename could still be declared, the hinted ones first."""
    old = [*(hint.old for hint in report.rename_hints), *report.removed]
    new = [*(hint.new for hint in report.rename_hints), *report.added]
    given, taken = {each.old for each in report.renamed}, {each.new for each in report.renamed}
    choices = {
        "old": [step_id for step_id in dict.fromkeys(old) if step_id not in given],
        "new": [step_id for step_id in dict.fromkeys(new) if step_id not in taken],
    }
    return choices if all(choices.values()) else None
