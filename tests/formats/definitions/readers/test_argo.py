import json

from pilot.formats.definitions import read_definition
from tests.formats.definitions.reading import edges, text


def test_argo_pools_tasks_and_steps_over_all_documents():
    file = read_definition(text("nightly.argo.yaml"))
    assert file.definition.step_ids == [
        *("main/scan v1.2", "main/load", "main/report", "load/east", "load/west", "load/report")
    ]
    assert {edge[:2] for edge in edges(file)} == {
        ("main/scan v1.2", "main/load"),
        ("main/scan v1.2", "main/report"),
        ("main/load", "main/report"),
        ("load/east", "load/report"),
        ("load/west", "load/report"),
    }


def test_two_wide_argo_groups_are_one_transition():
    groups = [[{"name": f"{group}{n}"} for n in range(300)] for group in "ab"]
    file = read_definition(json.dumps({"kind": "Workflow", "spec": {"templates": [{"name": "m", "steps": groups}]}}))
    assert len(file.definition.transitions) == 1


def test_a_placeholder_names_no_workflow():
    assert read_definition("kind: Workflow\nmetadata:\n  name: {{.Release.Name}}-scan\n").workflow is None
