"""What the browser needs to draw a workflow. Nodes are known by their index, so no script handles a StepId as a key."""

import json
from collections.abc import Callable
from typing import NamedTuple

from pilot.core.stepids.alignment import StepChange, count_edges, diff_edges
from pilot.core.stepids.definitions import WorkflowDef

MAX_NODES = 100
MAX_EDGES = 200

# A change is told by its mark and its word, and only then by colour.
CHANGES = {
    "added": ("+", "good"),
    "removed": ("−", "bad"),
    "changed": ("~", "warn"),
    "rewired": ("~", "warn"),
    "renamed": ("→", "info"),
}


class NodeStyle(NamedTuple):
    """How a step is drawn: its tone, and the lines below its id."""

    tone: str
    notes: list[str]


def change_style(row: StepChange) -> NodeStyle:
    if row.change == "same":
        return NodeStyle("idle", [])
    mark, tone = CHANGES[row.change]
    notes = [f"{mark} {row.change}"] if row.change != "changed" else []
    if row.before and row.change == "renamed":
        notes[0] += f" from {row.before.id}"
    return NodeStyle(tone, [*notes, f"~ changed: {', '.join(row.keys)}"] if row.keys else notes)


def graph_json(
    parent: WorkflowDef | None,
    child: WorkflowDef,
    rows: list[StepChange],
    style_of: Callable[[StepChange], NodeStyle] = change_style,
) -> str | None:
    """None if there is nothing to draw, or too much for a drawing to help."""
    if not 0 < len(rows) <= MAX_NODES or max(count_edges(parent), count_edges(child)) > MAX_EDGES:
        return None
    nodes = [
        {"id": row.step.id, "title": row.step.title, "change": row.change, **style_of(row)._asdict()} for row in rows
    ]
    edges = [edge._replace(change=edge.change if parent else "same") for edge in diff_edges(parent, child, rows)]
    return json.dumps({"nodes": nodes, "edges": [edge._asdict() for edge in edges]})
