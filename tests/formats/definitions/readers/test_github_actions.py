from pilot.formats.definitions import read_definition
from tests.formats.definitions.reading import edges, text


def test_github_actions_tolerates_placeholders_and_repeated_keys_and_ignores_a_marker_in_a_script():
    file = read_definition(text("release.yml"))
    assert file.definition.step_ids == ["build", "test", "publish"]
    assert edges(file) == {("build", "test", ""), ("build", "publish", ""), ("test", "publish", "")}
    assert not file.definition.rewrite


def test_a_marker_right_after_a_script_that_mentions_pilot_counts():
    assert read_definition("jobs:\n  a:\n    run: |\n      echo pilot: x\n# pilot: rewrite\n").definition.rewrite
