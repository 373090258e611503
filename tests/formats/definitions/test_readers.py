import json
from pathlib import Path

import pytest

from pilot.core.stepids.advice import how_to_declare, how_to_mark_rewrite
from pilot.core.stepids.definitions import Rename, changed_keys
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


def test_native_toml_has_dependencies_and_transitions():
    file = read_definition(text("refund.toml"))
    assert (file.definition.format, file.workflow, file.label) == ("native", "refund", "3")
    assert edges(file) == {("look up", "pay.back", ""), ("pay.back", "look up", "failed")}
    assert file.lines == {"pay.back": 4, "look up": 12}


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


def test_bpmn_has_flow_nodes_subprocesses_and_boundary_events():
    file = read_definition(text("claim.bpmn"))
    assert file.definition.step_ids == ["filed", "assess", "assess.start", "inspect", "overdue", "settled"]
    assert {("assess", "overdue", "boundary"), ("assess", "assess.start", "start")} < edges(file)
    assert (file.workflow, file.definition.steps[0].title) == ("claim", "Claim filed")


def test_github_actions_tolerates_placeholders_and_repeated_keys_and_ignores_a_marker_in_a_script():
    file = read_definition(text("release.yml"))
    assert file.definition.step_ids == ["build", "test", "publish"]
    assert edges(file) == {("build", "test", ""), ("build", "publish", ""), ("test", "publish", "")}
    assert not file.definition.rewrite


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


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_file(name, encoding):
    clean, saved = (
        read_definition(text(name)),
        read_definition(("\n" + text(name)).replace("\n", "\r\n").encode(encoding)),
    )
    assert (clean.errors, clean.warnings) == ((), ())
    assert (saved.definition, saved.digest) == (clean.definition, clean.digest)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('x="120"', 'x="480"'),
        ("5.1", "5.2"),
        ("Timer_1", "Timer_9"),
        ("<b:outgoing>f1</b:outgoing>", ""),
        ("<b:dataObjectReference", '<!-- note --><b:textAnnotation id="t"/><b:dataObjectReference'),
    ],
)
def test_moving_a_box_or_saving_in_another_editor_changes_nothing(old, new):
    source = text("claim.bpmn")
    edited = source.replace(old, new).replace("<b:", "<").replace("</b:", "</").replace("xmlns:b=", "xmlns=")
    assert old in source
    assert read_definition(edited).digest == read_definition(source).digest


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
    "value",
    [
        "{{ .Values.image }}",
        '{{ .Values.image }}:{{ .Values.tag | default "1.0" }}',
        "{{ .Release.Name }}-scan",
        "{{`{{inputs.parameters.day}}`}}",
        '{{ printf "%s: #%d" .Values.a .Values.b }}',
        "${{ secrets.name }}",
        "${TableName}",
    ],
)
@pytest.mark.parametrize("layout", ["steps:\n- id: a\n  v: VALUE\n", "steps: [{v: VALUE, id: a}]"])
def test_an_unquoted_placeholder_is_the_text_that_was_typed(layout, value):
    quoted = json.dumps({"steps": [{"id": "a", "v": value}]})
    assert read_definition(layout.replace("VALUE", value)).digest == read_definition(quoted).digest
    assert read_definition(layout.replace("VALUE", json.dumps(value))).digest == read_definition(quoted).digest


@pytest.mark.parametrize("value", ["{{ retries }}", "${retries}", '${jsonencode({region = "west"})}'])
def test_json_may_hold_an_unquoted_placeholder(value):
    source = '{"States": {"a": {"Retry": VALUE}}}'
    assert changes(source.replace("VALUE", value), source.replace("VALUE", json.dumps(value))) == {}


def test_a_placeholder_names_no_workflow():
    assert read_definition("kind: Workflow\nmetadata:\n  name: {{.Release.Name}}-scan\n").workflow is None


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


def test_quoting_an_id_changes_nothing_wherever_it_stands():
    source = "steps: [{id: Q1Q}, {id: b, depends_on: Q1Q, renamed_from: Q2Q}]\ntransitions: [{from: b, to: [Q1Q]}]"
    plain, quoted = (read_definition(source.replace("Q", quote)) for quote in ("", "'"))
    assert plain.digest == quoted.digest != read_definition(source.replace("Q", "").replace("[1]", "[b]")).digest


@pytest.mark.parametrize(("host", "reference"), [("a", "tns:a"), ("x:a", "x:a")])
def test_a_boundary_event_finds_its_host_with_or_without_a_prefix(host, reference):
    source = text("claim.bpmn").replace('attachedToRef="assess"', f'attachedToRef="{reference}"')
    assert (host, "overdue", "boundary") in edges(read_definition(source.replace('"assess"', f'"{host}"')))


def test_braces_in_a_string_open_no_placeholder():
    source = """steps: [{id: a, x: {y: "{{ z"}}, {id: b, x: {y: '${'}}]"""
    assert read_definition(source).definition.step_ids == ["a", "b"]


@pytest.mark.parametrize(
    ("extension", "expected"),
    [
        ('<v:signavioLabel x="12.0" y="-4.5"/><v:signavioMetaData metaKey="bgcolor" metaValue="#fff"/>', {}),
        ('<v:signavioDiagramMetaData metaKey="revisionid" metaValue="7"/>', {}),
        ('<v:BizagiProperties><v:BizagiProperty name="borderColor" value="Red"/></v:BizagiProperties>', {}),
        ('<v:signavioMetaData metaKey="adapterclassname" metaValue="Mailer"/>', {"a": ["extensionElements"]}),
    ],
)
def test_an_editors_label_positions_and_colours_are_layout(extension, expected):
    source = '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process><task id="a"></task></process>'
    source += "</definitions>"
    edited = source.replace(
        "</task>", f'<extensionElements xmlns:v="urn:editor">{extension}</extensionElements></task>'
    )
    assert changes(source, edited) == expected
    assert (read_definition(edited).digest == read_definition(source).digest) == (not expected)


def test_xml_is_read_in_the_encoding_that_it_declares():
    source = (
        '<?xml version="1.0" encoding="ISO-8859-1"?><definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">'
    )
    source += '<process><task id="prüfen"/></process></definitions>'
    for given in (source.encode("latin-1"), source):
        assert read_definition(given).definition.step_ids == ["prüfen"]


def test_yaml_json_and_toml_of_one_definition_are_the_same():
    sources = [
        "version: 2\nsteps:\n- {id: 10, retries: 2, safe: True, tags: [x]}  # note\n",
        '{"steps": [{"tags": ["x"], "safe": true, "retries": 2, "id": "10"}], "version": "2"}',
        '# note\nversion = 2\n[[steps]]\nid = "10"\nretries = 2\nsafe = true\ntags = ["x"]\n',
    ]
    assert len({read_definition(source).digest for source in sources}) == 1


@pytest.mark.parametrize(
    ("before", "after"), [("3.1", "3.10"), ("!Ref x", "!Sub x"), ("[a, b]", "[b, a]"), ("1", "'1'")]
)
def test_values_that_only_look_alike_are_a_change(before, after):
    assert changes(f"steps:\n- id: a\n  v: {before}", f"steps:\n- id: a\n  v: {after}") == {"a": ["v"]}


def test_unquoted_yaml_ids_stay_as_typed_in_transitions_too():
    file = read_definition("steps: [{id: 010, depends_on: null}, {id: null, depends_on: [1.10]}, {id: 1.10}, {id: no}]")
    assert file.definition.step_ids == ["1.10", "null", "010", "no"]


def test_merged_keys_count_as_the_steps_own_and_yield_to_them():
    merged = "x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nsteps: [{id: s, <<: [*x, *y], a: 3}]"
    assert changes(merged, "steps: [{id: s, a: 3, b: 1, c: 2}]") == {}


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


@pytest.mark.parametrize("comment", ["[pilot: rewrite] Orders", "pilot: rewrite of orders", "Orders 'pilot: rewrite'"])
def test_the_marker_may_stand_anywhere_in_a_state_machines_comment(comment):
    assert read_definition(json.dumps({"Comment": comment, "States": {}})).definition.rewrite


def test_a_marker_right_after_a_script_that_mentions_pilot_counts():
    assert read_definition("jobs:\n  a:\n    run: |\n      echo pilot: x\n# pilot: rewrite\n").definition.rewrite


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
