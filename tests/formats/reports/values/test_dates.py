import pytest

from pilot.formats.reports import UnreadableError
from tests.formats.reports.reading import read


def read_times(*cells, **options):
    return read("run_id\tstatus\tobserved_at\n" + "".join(f"r\tdone\t{cell}\n" for cell in cells), **options)


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-14T21:30:00Z",
        "2026-03-14 21:30",
        "2026-03-14 21:30:00.000 UTC",
        "2026-03-14 23:30:00+02",
        "2026-03-14 16:30:00 -0500 CDT",
        "2026-03-15T03:00:00+05:30[Asia/Kolkata]",
        "2026-03-14, 21:30:00",
        "2026/3/14 21:30",
        "14/03/2026 21:30",
        "3/14/26 21:30",
        "14.03.26 21:30",
        "14. 3. 2026 21:30",
        "3/14/2026, 9:30:00\u202fPM",
        "14 Mar 2026 21:30",
        "14-MAR-2026 9:30 p.m.",
        "March 14th, 2026 at 9:30pm",
        "Sat, 14 Mar 2026 21:30:00 GMT",
        "Sat Mar 14 21:30:00 UTC 2026",
        "Sat Mar 14 2026 22:30:00 GMT+0100 (Central European Standard Time)",
        "2026-03-14 22:30:00 +0100 CET m=+0.000412",
        "/Date(1773523800000)/",
        "2026年3月14日 21:30",
        "Mar 14, 2026 @ 21:30:00.000",
        "14/Mar/2026:21:30:00 +0000",
        "14MAR2026:21:30:00",
        "Saturday, 14th of March 2026 21:30",
        "14-MAR-2026 09.30.00.000000 PM",
        "2026-03-14-21.30.00.000000",
        "Mar 14 2026  9:30:00:000PM",
        "15 March 2026 3am +05:30",
        "20260314T213000Z",
        "20260314213000",
        "1773523800",
        "1773523800000",
        "46095.8958333333",
    ],
)
def test_common_spellings_give_the_same_time(cell):
    assert read_times(cell).column("observed_at") == ["2026-03-14T21:30:00Z"]


def test_nanoseconds_midnight_and_the_zero_time():
    result = read_times("2026-03-14 21:30:00,123456789", "2026-03-14", "3/14/2026 12:05 AM", "0001-01-01 00:00:00")
    expected = ["2026-03-14T21:30:00.123456789Z", "2026-03-14T00:00:00Z", "2026-03-14T00:05:00Z", None]
    assert result.column("observed_at") == expected


@pytest.mark.parametrize(
    "cell",
    [
        "zq-soon",
        "21:30",
        "14 March",
        "Wed 10 2026",
        "Sat 14 Mar",
        "March 2026",
        "2026-02-30",
        "31/31/2026",
        "2026-03-14 25:00",
        "n/a",
        "12",
    ],
)
def test_what_is_no_whole_date_is_refused_and_not_filled_in(cell):
    result = read_times(cell)
    assert result.faults == [(2, "observed_at", "invalid_time")]
    assert "zq-" not in repr(result)


def test_a_time_with_no_offset_is_in_the_named_zone_and_the_output_says_so():
    assert "read as UTC" in read_times("2026-07-01 12:00").notes
    assert read_times("2026-07-01T12:00:00Z").notes == ""
    result = read_times("2026-01-01 12:00", "2026-07-01 12:00", "2026-07-01 12:00Z", timezone="europe/berlin")
    assert result.column("observed_at") == ["2026-01-01T11:00:00Z", "2026-07-01T10:00:00Z", "2026-07-01T12:00:00Z"]
    assert "read as Europe/Berlin" in result.notes


def test_an_hour_that_was_skipped_or_repeated_needs_an_offset_or_the_zones_abbreviation():
    cells = "2026-03-29 02:30", "2026-10-25 02:30", "2026-10-25 02:30 CST", "2026-10-25 02:30 CET"
    result = read_times(*cells, timezone="Europe/Berlin")
    assert result.faults == [(line, "observed_at", "ambiguous_time") for line in (2, 3, 4)]
    assert result.column("observed_at") == ["2026-10-25T01:30:00Z"]


@pytest.mark.parametrize("others", [(), ("13/02/2026", "02/13/2026")])
def test_an_ambiguous_date_names_its_line_and_the_flag(others):
    with pytest.raises(UnreadableError, match=r"line 3 .* --date-order"):
        read_times("02/02/2026", "01/02/2026", *others)


@pytest.mark.parametrize(("order", "day"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")])
def test_the_flag_settles_it(order, day):
    assert read_times("01/02/03", date_order=order).column("observed_at") == [f"{day}T00:00:00Z"]


def test_one_clear_date_anywhere_in_the_file_settles_the_others():
    result = read_times("01/02/2026", "01/13/2026")
    assert result.column("observed_at") == ["2026-01-02T00:00:00Z", "2026-01-13T00:00:00Z"]
    assert "month first" in result.notes


@pytest.mark.parametrize("cell", ["26-06-14 10:00", "26/06/14 10:00", "26-Jun-14 10.00.00 AM"])
def test_a_short_year_that_could_be_the_day_needs_the_flag(cell):
    with pytest.raises(UnreadableError, match=r"line 2 .* --date-order dmy or --date-order ymd"):
        read_times(cell)
    assert read_times(cell, date_order="ymd").column("observed_at") == ["2026-06-14T10:00:00Z"]
    assert read_times(cell, date_order="dmy").column("observed_at") == ["2014-06-26T10:00:00Z"]
    assert read_times(cell, "30/6/2026").column("observed_at")[0] == "2014-06-26T10:00:00Z"


def test_a_short_year_is_the_same_year_however_the_month_is_spelled():
    result = read_times("10-JUN-99", "10/06/99", "Jun 10, 99", date_order="dmy")
    assert result.column("observed_at") == ["1999-06-10T00:00:00Z"] * 3
