"""The sample definitions, and what tests ask of a file once it is read."""

from pathlib import Path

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
    return {step.id: keys for step in new if step.id in old and (keys := changed_keys(old[step.id], step))}
