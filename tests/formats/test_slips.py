"""Every reader of TOML and JSON names the slips of a pasted file, and repeats nothing of it."""

import io

import pytest

from pilot.core.errors import RefusedError
from pilot.formats.definitions import read_definition
from pilot.formats.reports.readers.json import read_values
from pilot.formats.toml_files import parse_toml


def refusal_of(read, text):
    with pytest.raises(RefusedError) as caught:
        read(text)
    assert "canary" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("read", [read_definition, lambda text: parse_toml(text, None)], ids=["definition", "settings"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('canary =\xa0"x"', "column 9; a no-break space"),
        ('canary\xa0= "x"', "column 7; a no-break space"),
        ("canary = \u201ccanary\u201d", "column 10; a curly quotation mark"),
        ('\u200bcanary = "x"', "column 1; an invisible character"),
        ("```", "Markdown fence"),
        ("canary = 1\rb = 2", "CR alone"),
        ("# canary\rb = 2", "CR alone"),
        ("canary = canary", "text needs quotation marks"),
        ("canary = True", "lower case"),
        ("[canary]", "Cannot declare"),
        ("canary = [", "Invalid value"),
    ],
)
def test_a_slip_in_toml_is_named_with_its_line(read, line_end, line, cause):
    message = refusal_of(read, f"[canary]{line_end}{line}{line_end}")

    assert "line 2" in message
    assert cause in message


@pytest.mark.parametrize(
    "read", [read_definition, lambda text: list(read_values(io.StringIO(text)))], ids=["definition", "report"]
)
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,\n\xa0"canary": 2}', "no-break space"),
        ('{"a":\n\u201ccanary\u201d}', "curly quotation mark"),
        ('{"canary": 1}\n```', "Markdown fence"),
    ],
)
def test_a_slip_in_json_is_named_with_its_line(read, text, cause):
    message = refusal_of(read, text)

    assert "line 2" in message
    assert cause in message


def test_a_slip_between_two_reports_is_named():
    assert "no-break space" in refusal_of(lambda text: list(read_values(io.StringIO(text))), "[{}\xa0, {}]")


def test_the_same_characters_are_text_inside_a_string():
    assert parse_toml('a = "\u201cx\u201d\xa0`y`"', None) == {"a": "\u201cx\u201d\xa0`y`"}


@pytest.mark.parametrize(
    "text",
    [
        "jobs:\n  a: {}\n\xa0\xa0canary: {}\n",
        "jobs:\n  a:\n\xa0 canary:\n    x: 1\n",
        "steps:\n- id: a\n-\xa0id: canary\n",
        "steps:\n- id: a\n  depends_on\xa0: [canary]\n",
    ],
)
def test_a_no_break_space_never_hides_a_step_or_a_key_of_yaml(text):
    message = refusal_of(read_definition, text)

    assert "line 3" in message
    assert "no-break space" in message


@pytest.mark.parametrize(
    ("blank", "cause"),
    [(one, "special one") for one in "\u202f\u3000\u2003"] + [(one, "invisible") for one in "\u200b\u2060\u200e"],
)
def test_nor_does_any_other_character_that_shows_as_blank(blank, cause):
    message = refusal_of(read_definition, f"jobs:\n  a: {{}}\n{blank}{blank}canary: {{}}\n")

    assert "line 3" in message
    assert cause in message


def test_a_key_of_yaml_may_end_in_a_mark_of_direction():
    assert read_definition("jobs:\n  \u05d0\u200f: {}\n").definition.step_ids == ["\u05d0\u200f"]


def test_a_no_break_space_is_text_elsewhere_in_yaml():
    text = 'jobs:\n  a\xa0b:\n    name: \xa0x\n    "\xa0": 1\n    run: |\n      \xa0y: z\n'

    assert read_definition(text).definition.step_ids == ["a\xa0b"]


@pytest.mark.parametrize(("comment", "marks"), [("pilot:\xa0rewrite", True), ("pilot: rewrite\xa0is unwanted", False)])
def test_a_no_break_space_parts_the_words_of_a_marker(comment, marks):
    assert read_definition(f"# {comment}\njobs:\n  a: {{}}\n").definition.rewrite is marks
