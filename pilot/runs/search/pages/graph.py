"""A run on its workflow's graph, with both sides' results on each step."""

from typing import Any

from pilot.core.comparison.judge import Judge
from pilot.core.comparison.steps import StepOutcome, step_outcomes
from pilot.core.records.vocabulary import COMPARED, Origin, Side
from pilot.core.stepids.alignment import StepChange, diff_rows
from pilot.core.stepids.stability import diff_step_ids
from pilot.runs.models import ReportedVersion, Run, StoredObservation
from pilot.versions import selectors
from pilot.versions.models import Version
from pilot.versions.pages.graph import MAX_NODES, NodeStyle, graph_json


def run_graph_context(run: Run, judged: dict[Side, StoredObservation]) -> dict[str, Any]:
    """Empty if no side reported steps of a recorded workflow, or if it is too large to draw."""
    sides = {side: stored for side, stored in judged.items() if stored.origin != Origin.DERIVED}
    outcomes = {side: step_outcomes(stored.document) for side, stored in sides.items()}
    if not any(outcomes.values()):
        return {}
    current, shadow = (_recorded(run, reported) for reported in (run.current_version, run.shadow_version))
    newer = shadow or current
    if newer is None or len(newer.step_ids) > MAX_NODES:
        return {}
    older = current or newer
    # Only the renames that the verdict used: the picture must not pair what the comparison did not.
    bridge = None
    if older.workflow_id == newer.workflow_id and run.current_version and run.shadow_version:
        labels = run.current_version.label, run.shadow_version.label
        bridge = selectors.bridge_between(run.automation.project_id, newer.workflow.ref, *labels)
    if Side.SHADOW in sides:
        bridge = Judge(run.automation.settings).paired(bridge, sides[Side.SHADOW].report)
    pairs = bridge.renamed if bridge else {}
    old_ids, new_ids = (set(version.step_ids) if older != newer else set() for version in (older, newer))
    renamed = {old: new for old, new in pairs.items() if old in old_ids and new in new_ids}
    current_ids = {new: old for old, new in pairs.items()}
    rows = diff_rows(older.definition, newer.definition, diff_step_ids(older.definition, newer.definition, renamed))
    excuses = {found.key: found.excused_by for found in run.differences if found.field == "steps"}

    def style_of(row: StepChange) -> NodeStyle:
        old_id = row.before.id if row.before else None if row.step.id in renamed else row.step.id
        new_id = row.step.id
        if older == newer and current:  # one side's graph stands for both
            new_id = pairs.get(new_id, new_id)
        elif older == newer:
            old_id = current_ids.get(new_id, new_id)
        had, got = outcomes.get(Side.CURRENT, {}).get(old_id or ""), outcomes.get(Side.SHADOW, {}).get(new_id)
        notes = [f"current: {_in_words(had)}", f"shadow: {_in_words(got)}"]
        if row.change == "renamed":
            notes.append(f"→ renamed from {old_id}")
        elif old_id and old_id != new_id:
            notes.append(f"→ paired with {new_id if current else old_id}")
        if new_id in excuses:
            return (
                NodeStyle("info", [*notes, "≈ excused"]) if excuses[new_id] else NodeStyle("bad", [*notes, "✕ differs"])
            )
        if had and had == got and run.verdict in COMPARED:
            return NodeStyle("good" if had.status == "ok" else "warn", [*notes, "✓ same"])
        return NodeStyle("idle", notes)

    drawn = {step.id for row in rows for step in (row.before, row.after) if step}
    drawn |= {step_id for pair in pairs.items() if not drawn.isdisjoint(pair) for step_id in pair}
    return {
        "graph": graph_json(older.definition, newer.definition, rows, style_of),
        "versions": list(dict.fromkeys([older, newer])),
        "undrawn": len({step_id for side in outcomes.values() for step_id in side} - drawn),
    }


def _recorded(run: Run, reported: ReportedVersion | None) -> Version | None:
    """A side that names no version is drawn on the active one."""
    if reported is None:
        return None
    if not reported.label:
        return selectors.active_version(run.automation.project_id, reported.workflow)
    return selectors.versions_of(run.automation.project_id, reported.workflow).filter(label=reported.label).first()


def _in_words(outcome: StepOutcome | None) -> str:
    if outcome is None:
        return "no result"
    ending = outcome.status + (f" ({outcome.failure_category})" if outcome.failure_category else "")
    if outcome.items:
        ending = ", ".join(f"{count:,} {name}" for name, count in outcome.items.items())
    return ending + (f", ok ×{outcome.ok_results}" if outcome.repeats else "")
