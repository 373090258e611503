import pytest

from pilot.formats.definitions import MAX_BYTES, UnreadableError, read_definition

BPMN = '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">\n<process>\n{}\n</process></definitions>'
ARGO = "kind: Workflow\nspec:\n  templates:\n  - name: m\n    steps:\n    - - {}\n"
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))


@pytest.mark.parametrize(
    ("source", "rule", "line"),
    [
        ("steps:\n- id: a\n- title: b\n", "missing_step_id", 3),
        ("steps:\n- id:\n", "missing_step_id", 2),
        ("steps: [just-text]", "missing_step_id", None),
        ('{"steps": [\n{"id": "{a"},\n{"id": null, "x": {}}]}', "missing_step_id", 3),
        ('[[steps]]\nid = "a"\n[[steps]]\n', "missing_step_id", 3),
        (BPMN.format("<task/>"), "missing_step_id", 3),
        (ARGO.format("template: t"), "missing_step_id", 6),
        ("jobs:\n  a: {}\n  a: {}\n", "duplicate_step_id", 3),
        ('{"States": {"a": {},\n"a": {}}}', "duplicate_step_id", 2),
        ('{"States": {"a": {"Iterator": {"States": {\n"a": {}}}}}}', "duplicate_step_id", 2),
        (BPMN.format('<task id="a"/>\n<endEvent id="a"/>'), "duplicate_step_id", 4),
        (f"steps:\n- id: {'x' * 201}", "invalid_step_id", 2),
        ('steps:\n- id: "a\\nb"', "invalid_step_id", 2),
        ('{"steps": [{"id": "\\ud800"}]}', "invalid_step_id", 1),
        ("jobs:\n  [a, b]: {}", "invalid_step_id", 2),
    ],
)
def test_a_fault_in_an_id_is_an_error_with_its_line(source, rule, line):
    assert [(error.rule, error.line) for error in read_definition(source).errors] == [(rule, line)]


@pytest.mark.parametrize(
    "source",
    [
        '{"steps": [{"id": 1.10}]}',
        '{"steps": [{"id": true}]}',
        '{"steps": [{"id": "1"}, {"id": "b", "depends_on": [1]}]}',
        "[[steps]]\nid = 10",
        "[[steps]]\nid = 2026-01-01",
    ],
)
def test_a_json_or_toml_number_is_refused_with_the_advice_to_quote_it(source):
    assert "quote it" in read_definition(source).errors[0].message


UNREADABLE = {
    "unclosed yaml": ("steps:\n- id: a\n  x: [canary\n- id: b\n", "invalid_yaml", 4),
    "a tab": ("steps:\n\t- id: canary", "invalid_yaml", 2),
    "a control character": ("steps: []\nx: é\x01canary", "invalid_yaml", 2),
    "an unknown alias": ("steps: *canary", "invalid_yaml", 1),
    "an alias inside its anchor": ("steps: &canary [*canary]", "invalid_yaml", 1),
    "a trailing comma": ('{"steps": [\n"canary",]}', "invalid_json", 2),
    "a toml table twice": ("[canary]\n[canary]\nx = 1", "invalid_toml", 2),
    "a huge toml number": (f"steps = []\nx = {'1' * 5000}", "invalid_toml", 2),
    "unclosed xml": (BPMN.format("<canary>"), "invalid_xml", 4),
    "a doctype": ('<!DOCTYPE d [<!ENTITY e "canary">]><d>&e;</d>', "invalid_xml", 1),
    "latin-1": ("steps: []\nx: é canary".encode("latin-1"), "invalid_encoding", 2),
    "not as declared": (b'<?xml version="1.0" encoding="windows-1252"?>\n<canary>\x81', "invalid_encoding", 2),
    "only a comment": ("# canary\n", "empty", None),
    "another kind of file": ("canary: 1", "unknown_format", None),
    "a list": ("- canary", "unknown_format", None),
    "other xml": ("<canary/>", "unknown_format", None),
    "steps as a mapping": ("x: 1\nsteps:\n  canary: {}", "not_a_list", 2),
    "jobs as a list": ("jobs: [canary]", "not_an_object", 1),
    "a forgotten dash": ("steps:\n- id: a\n  id: canary", "repeated_key", 2),
    "jobs twice": ("jobs: {a: {}}\njobs: {b: {}}", "repeated_key", 1),
    "two documents": ("steps: []\n---\nsteps: []", "several_documents", 3),
    "half a transition": ("steps: []\ntransitions:\n- from: canary", "invalid_transition", 3),
    "a quoted marker": ('{"steps": [], "rewrite": "false"}', "invalid_marker", None),
    "too large": ("#" * MAX_BYTES + "\nsteps: []", "too_large", None),
    "too many in yaml": ("steps:\n" + "- a\n" * 20_001, "too_many_steps", None),
    "too many in toml": ("[[steps]]\n" * 20_001, "too_many_steps", None),
    "too many in xml": (BPMN.format("<task/>" * 20_001), "too_many_steps", None),
    "deep yaml": ("steps: " + "[" * 100_000, "too_deep", 1),
    "deep json": ('{"steps": ' + "[" * 100_000, "too_deep", 1),
    "deep toml": ("steps = " + "[" * 100_000, "too_deep", None),
    "a deep toml key": ("a" + ".a" * 100_000 + " = 1", "too_deep", 1),
    "deep xml": ("<a>" * 100_000, "too_deep", 1),
    "deep by aliases": (TOWER, "too_deep", 100),
    "an alias bomb": (LAUGHS, "alias_expansion", 7),
    "many aliases of one list": (f"a: &a [{'x,' * 1000}]\nsteps: [{'*a,' * 600}]", "alias_expansion", 2),
    "a long list in yaml": ("steps:\n- x: [" + "1," * 500_000 + "]", "too_many_nodes", 2),
    "aliased dependencies": (
        f"a: &a [{'x,' * 400}]\njobs:\n" + "".join(f"  j{n}: {{needs: *a}}\n" for n in range(300)),
        "too_many_transitions",
        None,
    ),
    "many values in json": ('{"steps": [' + "1," * 500_000 + "1]}", "too_many_nodes", None),
    "many values in toml": ("steps = [" + "1," * 500_000 + "]", "too_many_nodes", None),
    "many keys in toml": ("".join(f"k{n}{'.a' * 50} = 1\n" for n in range(5000)), "too_many_nodes", None),
    "many values in yaml": (f"a: &a [{'x,' * 1000}]\nb: [{'*a,' * 490}]\nc: [{'x,' * 9000}]", "too_many_nodes", 3),
    "many attributes in xml": (BPMN.format('<a b="" c="" d="" e=""/>' * 50_001), "too_many_nodes", 3),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_an_unreadable_file_gets_its_line_and_cause_but_not_its_text(case):
    source, rule, line = UNREADABLE[case]
    with pytest.raises(UnreadableError) as caught:
        read_definition(source)
    assert (caught.value.rule, caught.value.finding.line) == (rule, line)
    assert "canary" not in str(caught.value)


def test_a_named_format_overrides_the_guess_and_must_fit():
    both = "steps: [{id: a}]\njobs: {b: {}}"
    assert read_definition(both).definition.step_ids == ["a"]
    assert read_definition(both, "github-actions").definition.step_ids == ["b"]
    with pytest.raises(UnreadableError, match="States"):
        read_definition(both, "asl")


def test_flow_style_yaml_that_begins_like_json_is_read_from_a_yaml_file():
    assert read_definition('{"steps": [{id: a}]}', filename="w.yaml").definition.step_ids == ["a"]


def test_a_flood_of_faults_is_cut_short():
    errors = read_definition("steps:\n" + "- {}\n" * 500).check(None).errors
    assert (len(errors), errors[-1].message) == (51, "and 450 more")


@pytest.mark.parametrize(("source", "cause"), [("steps:\n\t- id: a", "tabs"), ("a:\xa01\nsteps: []", "no-break space")])
def test_white_space_that_breaks_yaml_is_named(source, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_definition(source)


@pytest.mark.parametrize(
    "source",
    [
        "{{- if .Values.canary }}\n" + ARGO.format("name: a") + "{{- end }}\n",
        ARGO.format("name: a") + "    {{- range $canary := .Values.x }}\n    - - name: b\n    {{- end }}\n",
        "jobs:\n  a: {}\n{% if canary %}\n  b: {}\n{% endif %}\n",
        '{"States": {\n%{ if canary }\n"a": {}\n%{ endif }\n}}',
    ],
)
def test_a_template_whose_logic_decides_the_steps_must_be_rendered_first(source):
    with pytest.raises(UnreadableError, match="render it first") as caught:
        read_definition(source)
    assert "canary" not in str(caught.value)


@pytest.mark.parametrize("source", ['{"steps": [], "x": "TEXT"}', 'steps = []\nx = "TEXT"', 'steps: []\nx: "TEXT"'])
def test_punctuation_in_text_does_not_count_towards_the_limit_on_values(source):
    assert read_definition(source.replace("TEXT", "," * 600_000)).errors == ()


def test_a_markdown_fence_around_pasted_text_is_named():
    with pytest.raises(UnreadableError, match="Markdown fence"):
        read_definition("```yaml\nsteps: []\n```")
