"""The sample definitions, and what tests ask of a file once it is read."""

from pathlib import Path

from pilot.core.stepids.alignment import diff_edges, diff_rows
from pilot.core.stepids.definitions import changed_keys
from pilot.formats.definitions import read_definition

FIXTURES = Path(__file__).parents[2] / "fixtures/definitions"
NAMES = ["refund.toml", "export.asl.json", "claim.bpmn", "release.yml", "nightly.argo.yaml"]


def text(name):
    return (FIXTURES / name).read_text()


def edges(file):
    return {(a, b, t.when) for t in file.definition.transitions for a in t.sources for b in t.targets}


def changes(before, after):
    old = {step.id: step for step in read_definition(before).definition.steps}
    new = read_definition(after).definition.steps
    return {
        step.id: keys for step in new if step.id in old and (keys := changed_keys(old[step.id].hashes, step.hashes))
    }


def drawn(after, before=None):
    """The graph's edges: by their two ends, the label and the change."""
    parent, child = before and read_definition(before).definition, read_definition(after)
    rows = diff_rows(parent, child.definition, child.check(parent).report)
    return {
        (rows[edge.source].step.id, rows[edge.target].step.id): (edge.when, edge.change) if parent else edge.when
        for edge in diff_edges(parent, child.definition, rows)
    }


def report(before, after):
    return read_definition(after).check(read_definition(before).definition).report
