import io
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilot.formats.reports import UnreadableError
from pilot.formats.reports.readers import json as json_reader
from tests.formats.reports.reading import read

RECORDS = [
    {
        "run": {"project_id": "depot", "automation_id": "stock", "run_id": name},
        "side": "current",
        "status": "done",
        "observed_at": "2026-03-14T09:30:00.000000001Z",
        "evidence_refs": ["tests:1"],
        "steps": [{"step_id": "count stock", "status": "ok"}],
        "fields": {"rows": 12, "share": 0.1, "late": False},
    }
    for name in ("a", "b")
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAVED = {
    "array": json.dumps(RECORDS),
    "indented array": "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
    "a record a line in an array": "[\n" + LINES.replace("}\n{", "},\n{") + "]\n",
    "lines": LINES,
    "lines with gaps": "\ufeff\r\n" + LINES.replace("\n", "\r\n \r\n"),
    "indented objects, as jq prints them": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


@pytest.mark.parametrize("name", ["runs.json", "runs.txt", ""])
@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_the_format_is_told_by_the_content(text, name):
    result = read(text, name)
    assert (result.records, result.faults) == (RECORDS, [])


def test_a_broken_line_costs_only_itself():
    result = read('{"run": zq-value\n\n' + LINES + "[1]\n", "runs.json")
    assert (result.records, result.faults) == (RECORDS, [(1, None, "invalid_json"), (5, None, "not_an_object")])
    assert "zq-" not in repr(result)


def test_a_bad_record_of_an_array_is_reported_by_the_line_on_which_it_begins():
    text = '[\n{"run_id": "a",\n "status": "done"},\n7,\n{"run": {"run_id": "b"}, "status": "done", "stderr": ""}]'
    result = read(text, "runs.json")
    assert (result.run_ids, result.faults) == (["a"], [(4, None, "not_an_object"), (5, "stderr", "unknown_key")])


def test_flat_records_are_read_like_rows_of_a_table():
    record = {"Run ID": 7, "State": "done", "attempt_count": 2.0, "observed_at": "2026-07-01 12:00", "log": "zq-value"}
    result = read(json.dumps([record]), "runs.json", map=["state=status"], timezone="Europe/Berlin")
    assert (result.run_ids, result.column("attempt_count")) == (["7"], [2])
    assert result.column("observed_at") == ["2026-07-01T10:00:00Z"]
    assert "not stored: log." in result.notes
    assert "zq-" not in repr(result)


def test_numbers_stay_exact():
    text = '[{"run_id": "a", "status": "done", "fields": {"a": 0.10000000000000000001, "b": 9007199254740993}}]'
    assert read(text).column("fields") == [{"a": "0.10000000000000000001", "b": 9007199254740993}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"run_id": "a", "status": "done"},\n{"run_id": zq-value}]', "not valid JSON: .* line 2"),
        ('[{"run_id": "a", "status": "done"}\n', "end of the array at line 2"),
        ('[{"run_id": "a", "status": "done"},', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["bad value", "cut after a record", "cut after a comma", "deep"],
)
def test_a_broken_array_is_unreadable(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(text, "runs.json")


def test_one_value_may_not_grow_without_bound():
    with pytest.raises(UnreadableError, match="more than 1 MiB"):
        list(json_reader.read_values(io.StringIO('[{"a": "' + "x" * 2**22), max_length=2**20))


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8)
VALUES = st.lists(SCALARS | st.dictionaries(st.text(max_size=4), SCALARS | st.lists(SCALARS, max_size=2), max_size=3))


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(VALUES, st.integers(1, 9), st.sampled_from([None, 1]))
def test_where_the_chunks_end_makes_no_difference(values, chunk, indent):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_reader, "_CHUNK", chunk)
        rows = list(json_reader.read_values(io.StringIO(json.dumps(values, indent=indent))))
    assert len(rows) == len(values)
    assert [row.content for row in rows if isinstance(row.content, dict)] == [v for v in values if isinstance(v, dict)]


def test_an_array_is_never_held_whole():
    text = io.TextIOWrapper(io.BytesIO(json.dumps([{"log": "x" * 10_000}] * 2000).encode()))
    tracemalloc.start()
    try:
        count = sum(1 for _ in json_reader.read_values(text))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count == 2000
    assert peak < 4_000_000


def test_records_inside_an_envelope_are_told_how_to_get_out():
    assert read('{"total": 1, "runs": [{"run_id": "1", "status": "done"}]}').faults == [(1, None, "wrapped_records")]
