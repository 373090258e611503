import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.definitions.reading import drawn, report, text

NATIVE = "steps: [{id: a}, {id: b}, {id: c}]\ntransitions: [{from: a, to: b, when: ONE}, {from: a, to: c, when: TWO}]"
CHOICE = """States:
  a: {Type: Choice, Choices: [{Variable: $.n, NumericEquals: 1, Next: b}, {Condition: x, Next: ONE}], Default: TWO}
  b: {}
  c: {}
  d: {}
"""
RULES = CHOICE.replace("Next: b", "Next: TWO").replace("Default: TWO", "Default: b")
GATEWAY = """<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process>
<exclusiveGateway id="a" default="f"/><task id="b"/><task id="c"/>
<sequenceFlow sourceRef="a" targetRef="b" ONE</sequenceFlow><sequenceFlow sourceRef="a" targetRef="c" TWO</sequenceFlow>
</process></definitions>"""
ARGO = """kind: Workflow
spec: {templates: [{name: m, dag: {tasks: [{name: a}, {name: b, depends: ONE}, {name: c, depends: TWO}]}}]}"""
CONDITION = "><conditionExpression>{}</conditionExpression>".format


@pytest.mark.parametrize(
    ("source", "one", "two", "rewired"),
    [
        (NATIVE, "ok", "failed", "a"),
        (NATIVE, "total > 5", "total < 5", "a"),
        (NATIVE, "{over: 5}", "{under: 5}", "a"),
        (NATIVE, "ok, guard: x", "ok, guard: y", "a"),
        (CHOICE, "c", "d", "a"),
        (RULES, "c", "d", "a"),
        (GATEWAY, CONDITION("n &gt; 5"), CONDITION("n &lt; 5"), "a"),
        (GATEWAY, 'name="yes">', 'name="no">', "a"),
        (GATEWAY, 'id="f">', 'id="g">', "a"),
        (ARGO, "a.Failed", "a", "m/a"),
        (ARGO, "'!a.Failed'", "a.Failed", "m/a"),
    ],
    ids=lambda value: value[:12],
)
def test_swapping_two_ways_out_rewires_their_step_and_marks_both_edges(source, one, two, rewired):
    before, after = (source.replace("ONE", a).replace("TWO", b) for a, b in ((one, two), (two, one)))
    found = report(before, after)
    assert (found.rewired, found.changed, found.warnings) == ((rewired,), (), ())
    assert [change for _, change in drawn(after, before).values()].count("changed") == 2
    assert report(before, before).rewired == ()


def test_a_declared_rename_of_its_target_does_not_rewire_a_step():
    before = "steps: [{id: a}, {id: b, depends_on: a}]"
    assert report(before, before.replace("id: b", "id: c, renamed_from: b")).rewired == ()
    assert report(before, before.replace("id: b", "id: c")).rewired == ("a",)


@pytest.mark.parametrize(
    ("name", "old", "new", "key"),
    [
        ("refund.toml", 'version = "3"', 'version = "4"\nschedule = "daily"', "schedule"),
        ("export.asl.json", '"StartAt": "Start export"', '"StartAt": "Pause"', "StartAt"),
        ("claim.bpmn", 'id="photos"', 'id="films"', "dataObjectReference"),
        ("release.yml", "jobs:", "permissions: write-all\njobs:", "permissions"),
        (
            "nightly.argo.yaml",
            "- name: load\n",
            "- {name: copy, script: {source: x}}\n    - name: load\n",
            "templates.copy",
        ),
        ("nightly.argo.yaml", "  workflowSpec:", "  schedule: daily\n  workflowSpec:", "schedule"),
    ],
)
def test_a_change_outside_any_step_is_mentioned(name, old, new, key):
    assert report(text(name), text(name).replace(old, new)).warnings == (f"changed outside any step: {key}",)


ends = st.lists(st.sampled_from("abc"), min_size=1, unique=True)
transitions = st.lists(st.tuples(ends, ends, st.sampled_from(["", "ok"])), max_size=5)


@settings(derandomize=True, max_examples=100)
@given(transitions, transitions)
def test_how_transitions_are_grouped_never_matters(before, after):
    def source(ways):
        listed = [{"from": sources, "to": targets, "when": when} for sources, targets, when in ways]
        return json.dumps({"steps": [{"id": step_id} for step_id in "abc"], "transitions": listed})

    def singles(ways):
        return {(a, b, when) for sources, targets, when in ways for a in sources for b in targets}

    assert set(report(source(before), source(after)).rewired) == {way[0] for way in singles(before) ^ singles(after)}
    assert report(source(before), source(sorted(singles(before)))).rewired == ()
