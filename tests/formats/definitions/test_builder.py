import json

import pytest

from pilot.core.stepids.advice import how_to_declare, how_to_mark_rewrite
from pilot.core.stepids.definitions import Rename
from pilot.formats.definitions import read_definition
from tests.formats.definitions.reading import changes, edges, text


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("refund.toml", "Not a header", "Other words", {"pay.back": ["prompt"]}),
        ("refund.toml", '["look up"]', "[]", {}),
        ("export.asl.json", '"done"', '"finished"', {"Ready?": ["Choices"]}),
        ("export.asl.json", '"Next": "Deliver"', '"Next": "Give up"', {}),
        ("export.asl.json", '"Upload": {"Type": "Pass"', '"Upload": {"Type": "Task"', {"Upload": ["Type"]}),
        ("claim.bpmn", "P3D", "P5D", {"overdue": ["timerEventDefinition"]}),
        ("claim.bpmn", "userTask", "manualTask", {"inspect": ["element"]}),
        ("claim.bpmn", 'attachedToRef="assess"', 'attachedToRef="inspect"', {}),
        ("release.yml", "make test", "make check", {"test": ["steps"]}),
        ("release.yml", "[build, test]", "test", {}),
        ("nightly.argo.yaml", "template: count", "template: sum", {"load/report": ["template"]}),
        ("nightly.argo.yaml", "load.Skipped", "load.Failed", {}),
    ],
)
def test_only_a_steps_own_keys_change_it_though_wiring_changes_the_file(name, old, new, expected):
    edited = text(name).replace(old, new)
    assert changes(text(name), edited) == expected
    assert read_definition(edited).digest != read_definition(text(name)).digest


@pytest.mark.parametrize(
    "source",
    [
        "jobs: {a: {}, b: {needs: ghost, needs: a}}",
        "steps: [{id: a}, {id: b, depends_on: ghost, depends_on: a}]",
        "States: {a: {Catch: [{Next: ghost}], Catch: [{Next: b}]}, b: {}}",
        "kind: Workflow\nspec: {templates: [{name: m, dag: {tasks: [{name: a}, {name: b, depends: x, depends: a}]}}]}",
    ],
)
def test_repeated_wiring_is_read_by_its_last_value(source):
    file = read_definition(source)
    assert ([edge[:2] for edge in edges(file)], file.warnings) == ([tuple(file.definition.step_ids)], ())


AWKWARD = 'say "hi" -- pilot: rewrite \\ é'
TEMPLATES = {
    "native yaml": "{top}\nsteps:\n- id: new\n  {step}\n",
    "native toml": '{top}\n[[steps]]\nid = "new"\n{step}\n',
    "native json": '{{"steps": [{{"id": "new", {step}"a": 1}}], {top}"a": 1}}',
    "asl json": '{{{top}{step}"States": {{"new": {{}}}}}}',
    "asl yaml": "{top}{step}\nStates:\n  new: {{}}\n",
    "bpmn": '{top}{step}<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"/>',
    "github-actions": "jobs:\n  {top}{step}\n  new: {{}}\n",
    "argo": "kind: Workflow\n{top}{step}\n",
}


@pytest.mark.parametrize("kind", TEMPLATES)
def test_the_advice_can_be_pasted_as_it_is(kind):
    def pasted(advice):
        return advice.split(": ", 1)[1] + ("," if "json" in kind else "")

    template, rename = TEMPLATES[kind], Rename.of(AWKWARD, "new")
    plain = read_definition(template.format(top="", step="")).definition
    marked = read_definition(template.format(top=pasted(how_to_mark_rewrite(plain)), step="")).definition
    renamed = read_definition(template.format(top="", step=pasted(how_to_declare(rename, plain)))).definition
    assert (plain.rewrite, marked.rewrite, renamed.rewrite, renamed.renames) == (False, True, False, (rename,))


@pytest.mark.parametrize(
    "comment",
    [
        *("# never add pilot: rewrite", "# pilot: rewrite would hide an accident", "# autopilot: rewrite"),
        *("# pilot: rewrites", "# pilot: rewrite: false"),
    ],
)
def test_a_comment_that_only_resembles_the_marker_is_none(comment):
    assert not read_definition(f"{comment}\njobs: {{a: {{}}}}").definition.rewrite


def test_a_malformed_rename_and_an_unknown_step_are_warnings_with_lines():
    file = read_definition("# pilot: renamed a -> b\njobs:\n  b:\n    needs: ghost\n")
    assert [(warning.rule, warning.line) for warning in file.warnings] == [("malformed_rename", 1), ("unknown_step", 3)]
    assert '"ghost"' in file.warnings[1].message


def test_nothing_but_ids_safe_titles_and_hashes_is_kept():
    step = {"id": "a", "title": "See https://canary.example", "prompt": "canary", "https://canary.example": 1}
    transitions = [{"from": "a", "to": "a", "when": "the canary sings"}, {"from": "a", "to": "/home/canary/x"}]
    file = read_definition(json.dumps({"steps": [step, {"id": "me@canary.example"}], "transitions": transitions}))
    assert [error.rule for error in file.errors] == ["invalid_step_id"]
    assert "canary" not in repr(file) + repr(file.check(None))
