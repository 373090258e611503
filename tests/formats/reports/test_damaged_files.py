"""A file that could be read in two ways, or that lost a part, is never stored as if it were whole."""

import json

import pytest

from pilot.formats.reports import UnreadableError
from tests.formats.reports.reading import Pipe, read


@pytest.mark.parametrize("separator", "\t,;")
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(separator):
    rows = ["run_id|status|note", 'r1|ok|"pipe cut', "r2|failed|jam", "r3|failed", 'r4|ok|width 12"', "r5|ok|fine"]
    with pytest.raises(UnreadableError, match="line 2 opens a quotation mark that line 5 closes"):
        read("\n".join(rows).replace("|", separator))


def test_a_quoted_log_of_several_lines_is_one_cell():
    log = '"Traceback\n  File ""job.py"", line 3, in run\na,b,c\n  raise it\nValueError: bad, very bad, input"'
    assert read(f"run_id,status,log\nr1,failed,{log}\nr2,ok,\n").run_ids == ["r1", "r2"]


def test_a_last_row_that_is_cut_short_is_rejected_and_one_that_only_omits_empty_cells_is_not():
    text = "run_id,status,observed_at,\nr1,completed\nr2,completed,2026-06-10"
    assert read(text).run_ids == ["r1", "r2"]
    result = read(text + "\nr3,compl")
    assert (result.run_ids, result.faults) == (["r1", "r2"], [(4, None, "cut_short")])


@pytest.mark.parametrize(
    ("key", "value"),
    [("field", {"rows": 1}), ("Feilds", {"rows": 1}), ("step", []), ("evidence_ref", ["a"]), ("observd_at", "x")],
)
def test_a_key_that_is_nearly_known_is_refused_by_name_unless_it_is_dropped_on_purpose(key, value):
    text = json.dumps({"run_id": "r", "status": "ok", key: value})
    assert read(text).faults == [(1, key, "unknown_key")]
    assert read(text, map=[f"{key}="]).run_ids == ["r"]


def test_a_header_that_is_nearly_known_is_refused_with_the_option_that_reads_it():
    text = "run_id,status,field.rows,step,observed_by\nr,ok,12,load,cron\n"
    with pytest.raises(UnreadableError, match=r"--map field\.rows=fields\.rows"):
        read(text)
    assert read(text, map=["field.rows=fields.rows"]).column("fields") == [{"rows": "12"}]


@pytest.mark.parametrize("fields", ['"fields": {"a": 1, "ratio": NaN}', '"fields.ratio": Infinity'])
def test_a_field_that_is_not_a_number_is_named(fields):
    (rejection,) = read(f'{{"run_id": "r", "status": "ok", {fields}}}').rejections
    assert str(rejection).startswith("runs.csv, line 1: fields: the value of ratio must be")


def test_an_id_that_was_written_as_a_float_is_its_digits_while_they_are_exact():
    text = "\n".join(f'{{"run_id": {number}, "status": "ok"}}' for number in ("1001.0", "1.5", "1e17"))
    assert (read(text).run_ids, len(read(text).faults)) == (["1001"], 2)
    assert read('{"ticket": 7.0, "status": "ok"}', run_id="T-{ticket}").run_ids == ["T-7"]


def test_a_summary_of_several_lines_becomes_one_and_is_still_screened():
    result = read('run_id,status,safe_summary\nr1,ok,"Sent 3\r\n  invoices"\nr2,ok,"DB_PASSWORD:\nhunter"\n')
    assert result.column("safe_summary") == ["Sent 3 invoices"]
    assert result.faults == [(4, "safe_summary", "secret_assignment")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["run_id\tstatus\r\nlöhne\tok\r\n", '{"run_id": "löhne", "status": "ok"}\r\n'])
def test_a_byte_order_mark_names_the_encoding(text, encoding):
    assert read(("\ufeff" + text).encode(encoding)).run_ids == ["löhne"]


@pytest.mark.parametrize("column", ["start", "observed_at"])
@pytest.mark.parametrize("time", ["2026-06-10 00:30", "20260610T003000", "46183.02"])
def test_a_run_id_from_a_time_with_no_offset_needs_the_zone(column, time):
    text = f"status,{column}\nok,{time}\n"
    with pytest.raises(UnreadableError, match=r"line 2 .* --timezone"):
        read(text, run_id="{start:%F}")
    assert read(text, run_id="{start:%F}", timezone="UTC").run_ids == ["2026-06-10"]


def test_a_bare_date_needs_no_zone_and_a_pipe_is_checked_to_its_end():
    text = "status,start,log\n" + f"ok,20260610,{'x' * 2**16}\n" * 17 + "ok,2026-06-11 00:30,\n"
    result = read(text, stream=Pipe, run_id="{start:%F}")
    assert (set(result.run_ids), result.faults) == ({"2026-06-10"}, [(19, "run_id", "no_timezone")])
