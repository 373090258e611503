from pilot.formats.definitions import read_definition
from tests.formats.definitions.reading import edges, text


def test_native_toml_has_dependencies_and_transitions():
    file = read_definition(text("refund.toml"))
    assert (file.definition.format, file.workflow, file.label) == ("native", "refund", "3")
    assert edges(file) == {("look up", "pay.back", ""), ("pay.back", "look up", "failed")}
    assert file.lines == {"pay.back": 4, "look up": 12}


def test_quoting_an_id_changes_nothing_wherever_it_stands():
    source = "steps: [{id: Q1Q}, {id: b, depends_on: Q1Q, renamed_from: Q2Q}]\ntransitions: [{from: b, to: [Q1Q]}]"
    plain, quoted = (read_definition(source.replace("Q", quote)) for quote in ("", "'"))
    assert plain.digest == quoted.digest != read_definition(source.replace("Q", "").replace("[1]", "[b]")).digest


def test_unquoted_yaml_ids_stay_as_typed_in_transitions_too():
    file = read_definition("steps: [{id: 010, depends_on: null}, {id: null, depends_on: [1.10]}, {id: 1.10}, {id: no}]")
    assert file.definition.step_ids == ["1.10", "null", "010", "no"]
