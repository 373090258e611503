import pytest

from pilot.formats.definitions import read_definition
from tests.formats.definitions.reading import NAMES, changes, text


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_file(name, encoding):
    clean, saved = (
        read_definition(text(name)),
        read_definition(("\n" + text(name)).replace("\n", "\r\n").encode(encoding)),
    )
    assert (clean.errors, clean.warnings) == ((), ())
    assert (saved.definition, saved.digest) == (clean.definition, clean.digest)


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


def test_merged_keys_count_as_the_steps_own_and_yield_to_them():
    merged = "x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nsteps: [{id: s, <<: [*x, *y], a: 3}]"
    assert changes(merged, "steps: [{id: s, a: 3, b: 1, c: 2}]") == {}
