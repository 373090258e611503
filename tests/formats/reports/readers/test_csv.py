import unicodedata

import pytest

from pilot.core.errors import RefusedError
from pilot.formats.reports import UnreadableError
from tests.formats.reports.reading import Pipe, read

HEADER = "run_id,status,attempt_count,observed_at,duration_ms,fields.total\n"
BODY = "0042,done,1,2026-03-14T09:30:00Z,1500,1234.5\ncafé,failed,3,2026-03-04T21:00:00Z,,\n"
TIDY = HEADER + BODY
REF = {"project_id": "shop", "automation_id": "invoices"}
EXPECTED = [
    {
        "run": {**REF, "run_id": "0042"},
        "side": "current",
        "status": "done",
        "attempt_count": 1,
        "observed_at": "2026-03-14T09:30:00Z",
        "duration_ms": 1500,
        "fields": {"total": "1234.5"},
    },
    {
        "run": {**REF, "run_id": "café"},
        "side": "current",
        "status": "failed",
        "attempt_count": 3,
        "observed_at": "2026-03-04T21:00:00Z",
    },
]
SAVED = {
    "tidy": TIDY,
    "bom and crlf": "\ufeff" + TIDY.replace("\n", "\r\n"),
    "cr": TIDY.replace("\n", "\r"),
    "no last newline": TIDY.rstrip(),
    "tabs": TIDY.replace(",", "\t"),
    "bars": TIDY.replace(",", "|"),
    "separator line": "sep=;\n" + TIDY.replace(",", ";"),
    "titles": 'Invoices; "March\nStatus,final\n,,,\n' + TIDY,
    "blank rows": TIDY.replace("\n", "\n  \n,,,,,\n"),
    "padded": TIDY.replace(",", " \xa0, "),
    "quoted and padded": "".join('"' + line.replace(",", '" , "') + '"\n' for line in TIDY.splitlines()),
    "trailing separator": TIDY.replace("\n", ",\n"),
    "short row": TIDY.replace(",,\n", "\n"),
    "upper case header": HEADER.upper() + BODY,
    "header in words": "Run ID,Status,attemptCount,Observed-At,Duration ms,Fields.Total\n" + BODY,
    "two files joined": HEADER + BODY.replace("\ncafé", f"\n\ufeff{HEADER}café"),
    "wrapped headings": TIDY.replace("run_id", '"Run\nID"').replace("observed_at", '"Observed\nat"'),
    "database shell": HEADER
    + "------,------,--,--,--,--\n"
    + BODY.replace(",,", ",NULL,\\N")
    + "\n(2 rows affected)\n",
    "markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n" for line in [HEADER.strip(), "---,:--", *BODY.splitlines()]
    ),
    "ids kept as text": TIDY.replace("0042", '="0042"'),
    "decomposed accents": unicodedata.normalize("NFD", TIDY),
    "german": HEADER.replace(",", ";") + "0042;done;1;14.03.2026 09:30;1.500;1.234,5\ncafé;failed;3;04.03.2026 21:00;;",
    "american": HEADER + '0042,done,1.0,3/14/26 9:30 AM,"1,500","1,234.5"\ncafé,failed,3,3/4/26 9:00 PM,,',
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_reads_the_same_however_it_was_saved(text):
    result = read(text)
    assert (result.records, result.faults) == (EXPECTED, [])


def test_a_pipe_reads_like_a_file_past_the_part_that_is_surveyed():
    text = "run_id,status,log\n" + "".join(f"{number},done,{'é' * 2000}\n" for number in range(600))
    assert read(text, stream=Pipe).run_ids == read(text).run_ids == [str(number) for number in range(600)]


def test_other_columns_are_dropped_and_listed_unless_their_name_is_unsafe():
    result = read('run_id,Log,status,/var/zq-name\n1,"zq-value\n2,done,""x""",done,zq-value\n')
    assert (result.run_ids, result.faults) == (["1"], [])
    assert "Log, column 4" in result.notes
    assert "zq-" not in repr(result)


def test_a_dropped_column_may_be_huge():
    assert read(f'run_id,status,log\n1,done,"{"x" * 500_000}"\n').run_ids == ["1"]


def test_a_bad_row_is_reported_by_line_and_costs_only_itself():
    result = read(
        "Title\n\nrun_id,status,attempt_count,safe_summary\n"
        "a,done,1,\n"
        "b,done,often,\n"
        'c,done,1,"two\nlines"\n'
        'd,done,1,"never closed\n'
        "e,done,1,\n"
        'f,done,1,"fine, quoted"\n'
        "g,done,1,one, comma too many\n"
        "h,,1,\n"
        "i,done,1,see /etc/zq-value\n"
        "1.23457E+15,done,1,\n"
        'j,done,1,"open at the end\n'
        "k,done,1,\n"
    )
    assert result.run_ids == ["a", "c", "e", "f", "k"]
    assert result.faults == [
        (5, "attempt_count", "not_an_integer"),
        (8, None, "unclosed_quote"),
        (11, None, "too_many_cells"),
        (12, "status", "required"),
        (13, "safe_summary", "absolute_path"),
        (14, "run_id", "rounded_id"),
        (15, None, "unclosed_quote"),
    ]
    assert [rejection.index for rejection in result.rejections] == [1, 3, 6, 7, 8, 9, 10]
    assert "zq-" not in repr(result)


def test_map_renames_a_column_and_takes_the_place_of_one_with_the_keys_name():
    result = read(
        "Ticket,Status,Job Result,Rows\nT-1,open,done,5\n",
        map=["ticket=run_id", "job_result=Status", "fields.rowCount=Rows"],
        set=["workflow_version=7"],
    )
    (record,) = result.records
    assert (result.run_ids, record["status"], record["workflow_version"]) == (["T-1"], "done", "7")
    assert record["fields"] == {"rowCount": "5"}
    assert "not stored: Status." in result.notes


def test_a_row_keeps_its_own_project_and_the_output_says_so():
    result = read("run_id,status,project_id\n1,done,depot\n2,done,\n3,done,shop\n")
    assert [record["run"]["project_id"] for record in result.records] == ["depot", "shop", "shop"]
    assert "1 row named a different project_id" in result.notes
    assert "3 rows had no observed_at" in result.notes


def test_a_file_may_hold_both_sides_but_may_not_contradict_the_flag():
    text = "run_id,status,side\n1,done,Shadow\n1,done,CURRENT\n"
    assert read(text, side="").column("side") == ["shadow", "current"]
    assert read(text, side="current").faults == [(2, "side", "side_conflict")]


def test_fields_stay_text_so_that_ids_and_versions_survive():
    result = read("run_id,status,fields.a,fields.b,fields.rowCount,fields.d\n1,done,007,1.10,12e345,TRUE\n")
    assert result.column("fields") == [{"a": "007", "b": "1.10", "rowCount": "12e345", "d": True}]


@pytest.mark.parametrize(
    ("cell", "milliseconds"),
    [("1.5s", 1500), ("20 ms", 20), ("2 min", 120_000), ("1:02:03.5", 3_723_500), ("1E+3", 1000)],
)
def test_a_duration_may_have_a_unit(cell, milliseconds):
    assert read(f"run_id,status,duration_ms\n1,done,{cell}\n").column("duration_ms") == [milliseconds]


def test_a_number_that_could_mean_two_things_is_not_guessed():
    text = "run_id;status;duration_ms;fields.total\n1;done;1,500;\n2;done;;2,500\n"
    unsure = read(text)
    assert unsure.faults == [(2, "duration_ms", "ambiguous_number")]
    assert unsure.column("fields") == [{"total": "2,500"}]
    assert "--decimal-mark" in unsure.notes
    assert read(text, decimal_mark="comma").column("duration_ms") == [1.5, None]
    assert read(text, decimal_mark="point").column("fields") == [None, {"total": "2500"}]


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman"])
def test_another_encoding_names_the_flag_that_settles_it(encoding):
    with pytest.raises(UnreadableError, match="--encoding"):
        read(TIDY.encode(encoding))
    assert read(TIDY.encode(encoding), encoding=encoding).records == EXPECTED


@pytest.mark.parametrize(
    ("content", "options", "advice"),
    [
        (" \n", {}, "is empty"),
        (b"PK\x03\x04", {}, "save the sheet as CSV"),
        ("zq-value,done\n", {}, "no header row"),
        ("job,status\n", {}, "--map COLUMN=run_id"),
        ("run_id,result\n", {}, "--map COLUMN=status"),
        ("run_id,status,Run ID\n", {}, "more than one column for run_id"),
        ("run_id,status\n", {"project": ""}, "--project"),
        ("run_id,status\n", {"side": ""}, "--side"),
        ("run_id,status\n", {"map": ["Took=duration_ms"]}, "no column named Took"),
        ("run_id,status\n", {"run_id": "{Ticket}"}, "no column named Ticket"),
    ],
)
def test_an_unreadable_file_says_what_to_do(content, options, advice):
    with pytest.raises(UnreadableError, match=advice) as refusal:
        read(content, **options)
    assert "zq-" not in str(refusal.value)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("map", ["Result"]),
        ("map", ["Log=stderr"]),
        ("set", ["status="]),
        ("timezone", "Mars/Olympus"),
        ("encoding", "rot13"),
        ("project", "two words"),
        ("run_id", "{job"),
        ("run_id", "{}"),
        ("run_id", "{start:>999999}"),
    ],
)
def test_a_bad_option_is_refused_by_its_flag(option, value):
    with pytest.raises(RefusedError) as refusal:
        read(TIDY, **{option: value})
    assert refusal.value.field == "--" + option.replace("_", "-")


def test_a_cell_that_lost_its_value_is_refused_so_that_two_of_them_cannot_match():
    rows = ["1,#N/A,1", "2,done,#REF!", "3,done,1.23457E+15", "4,NULL,1", "5,done,4.2E+12"]
    result = read("run_id,status,fields.total\n" + "\n".join(rows))
    assert result.column("fields") == [{"total": "4.2E+12"}]
    assert result.faults == [
        (2, "status", "spreadsheet_error"),
        (3, "fields", "spreadsheet_error"),
        (4, "fields", "rounded_number"),
        (5, "status", "required"),
    ]
