import json

import pytest

from pilot.formats.definitions import UnreadableError, read_definition
from tests.formats.definitions.reading import drawn, edges, text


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


@pytest.mark.parametrize("comment", ["[pilot: rewrite] Orders", "pilot: rewrite. Orders", "Orders 'pilot: rewrite'"])
def test_the_marker_may_stand_anywhere_in_a_state_machines_comment(comment):
    assert read_definition(json.dumps({"Comment": comment, "States": {}})).definition.rewrite


@pytest.mark.parametrize("comment", ["pilot: rewrite is not needed", "Orders. pilot: rewrite? No."])
def test_a_sentence_about_the_marker_marks_nothing(comment):
    assert not read_definition(json.dumps({"Comment": comment, "States": {}})).definition.rewrite


def test_branches_rejoin_and_a_catch_does_not_hide_the_plain_way():
    machine = json.loads(text("export.asl.json").replace("${PollSeconds}", "5"))
    machine["States"]["Deliver"] |= {"Next": "Give up", "Catch": [{"ErrorEquals": ["X"], "Next": "Pause"}]}
    machine["States"]["Start export"]["Catch"][0]["Next"] = "Ready?"
    found = drawn(json.dumps(machine))
    assert {source for source, target in found if target == "Give up"} == {"Archive", "Upload"}
    assert (found["Deliver", "Pause"], found["Start export", "Ready?"]) == ("catch", "next, catch")


MACHINE = '{"StartAt": "Pay", "States": {"Pay": {"Type": "Task", "Resource": "${Fn}", "Next": "Done"}, "Done": {}}}'


def template(*definitions):
    resource = "  Flow{}:\n    Type: AWS::Serverless::StateMachine\n    Properties:\n      {}\n"
    resources = "".join(resource.format(*each) for each in enumerate(definitions, 1))
    return f"Transform: AWS::Serverless-2016-10-31\nResources:\n  Queue: {{Type: AWS::SQS::Queue}}\n{resources}"


@pytest.mark.parametrize(
    "definition",
    [
        f"Definition: {MACHINE}",
        f"DefinitionString: |\n        {MACHINE}",
        f"DefinitionString: !Sub |\n        {MACHINE}",
        f"DefinitionString: !Sub ['{MACHINE}', {{Fn: !GetAtt Pay.Arn}}]",
        f"DefinitionString: {{'Fn::Sub': '{MACHINE}'}}",
        "DefinitionString: !Join ['', ['{}', !Ref Pay, '{}']]".format(*MACHINE.split("${Fn}")),
        "DefinitionString: {{'Fn::Join': ['', ['{}', {{Ref: Pay}}, '{}']]}}".format(*MACHINE.split("${Fn}")),
    ],
)
def test_a_state_machine_is_read_from_a_sam_or_cloudformation_template(definition):
    file = read_definition(template(definition))
    assert (file.definition.format, file.workflow, edges(file)) == ("asl", "Flow1", {("Pay", "Done", "")})


def test_a_state_that_two_machines_have_is_led_by_its_machine():
    file = read_definition(template(f"Definition: {MACHINE}", f"Definition: {MACHINE.replace('Pay', 'Ship')}"))
    assert (file.errors, edges(file)) == ((), {("Pay", "Flow1/Done", ""), ("Ship", "Flow2/Done", "")})


def test_a_machine_whose_states_are_in_another_file_is_refused_by_name():
    with pytest.raises(UnreadableError, match="DefinitionUri"):
        read_definition(template("DefinitionUri: flow.asl.json"))
