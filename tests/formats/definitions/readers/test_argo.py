import json

from pilot.formats.definitions import read_definition
from tests.formats.definitions.reading import drawn, edges, text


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


def resource(name, *templates):
    return {"kind": "WorkflowTemplate", "metadata": {"name": name}, "spec": {"templates": templates}}


def dag(name, *tasks):
    return {"name": name, "dag": {"tasks": tasks}}


def test_only_a_task_that_two_resources_have_is_led_by_its_resource_whatever_their_order():
    both = [resource(name, dag("main", {"name": "build"}, {"name": name, "depends": "build"})) for name in "xy"]
    for items in (both, both[::-1]):
        file = read_definition(json.dumps({"kind": "List", "items": [{"kind": "ConfigMap"}, *items]}))
        assert (file.errors, edges(file)) == ((), {("x/main/build", "main/x", ""), ("y/main/build", "main/y", "")})


def test_the_containers_of_a_set_are_steps():
    containers = [{"name": "b", "dependencies": ["a"]}, {"name": "a"}]
    file = read_definition(json.dumps(resource("x", {"name": "main", "containerSet": {"containers": containers}})))
    assert (file.definition.step_ids, file.warnings) == (["main/a", "main/b"], ())


def test_a_file_with_no_steps_is_a_warning():
    file = read_definition(json.dumps(resource("x", {"name": "main", "container": {"image": "busybox"}})))
    assert [warning.rule for warning in file.check(None).warnings] == ["no_steps"]


def test_the_flow_goes_through_a_called_template():
    source = text("nightly.argo.yaml").replace("template: load", "templateRef: {name: loader, template: load}")
    assert drawn(source) == {
        ("main/scan v1.2", "main/load"): "",
        ("main/scan v1.2", "main/report"): "not",
        ("main/load", "load/east"): "calls",
        ("main/load", "load/west"): "calls",
        ("load/east", "load/report"): "",
        ("load/west", "load/report"): "",
        ("load/report", "main/report"): "Succeeded, Skipped",
    }


def test_a_template_that_is_called_twice_or_calls_itself_leads_back_to_no_wrong_step():
    main = dag("main", {"name": "a", "template": "t"}, {"name": "b", "template": "t", "depends": "a"})
    loop = dag("loop", {"name": "again", "template": "loop"}, {"name": "end", "depends": "again"})
    found = drawn(json.dumps(resource("x", main, dag("t", {"name": "c"}), loop)))
    assert {pair for pair in found if pair[0][0] != "l"} == {("main/a", "t/c"), ("main/b", "t/c"), ("main/a", "main/b")}
    assert found["loop/again", "loop/again"] == "calls"
