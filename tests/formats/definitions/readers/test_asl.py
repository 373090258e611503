import json

import pytest

from pilot.formats.definitions import read_definition
from tests.formats.definitions.reading import edges, text


def test_step_functions_has_nested_states_and_every_kind_of_transition():
    file = read_definition(text("export.asl.json"))
    assert file.definition.step_ids == [
        *("Start export", "Ready?", "Pause", "Deliver", "Archive", "Each region", "Upload", "Give up")
    ]
    assert edges(file) == {
        ("Start export", "Ready?", ""),
        ("Start export", "Give up", "catch"),
        ("Ready?", "Deliver", "choice"),
        ("Ready?", "Pause", "default"),
        ("Pause", "Ready?", ""),
        ("Deliver", "Archive", "start"),
        ("Deliver", "Each region", "start"),
        ("Each region", "Upload", "start"),
    }
    assert (file.lines["Ready?"], file.lines["Upload"]) == (5, 26)


@pytest.mark.parametrize("comment", ["[pilot: rewrite] Orders", "pilot: rewrite of orders", "Orders 'pilot: rewrite'"])
def test_the_marker_may_stand_anywhere_in_a_state_machines_comment(comment):
    assert read_definition(json.dumps({"Comment": comment, "States": {}})).definition.rewrite
