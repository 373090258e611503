import json

import pytest

from pilot.formats.definitions import read_definition
from tests.formats.definitions.reading import changes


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


def test_braces_in_a_string_open_no_placeholder():
    source = """steps: [{id: a, x: {y: "{{ z"}}, {id: b, x: {y: '${'}}]"""
    assert read_definition(source).definition.step_ids == ["a", "b"]
