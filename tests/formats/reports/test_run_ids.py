import json

from tests.formats.reports.reading import read

NIGHTS = "run_id,Job Name,status,Started At\njob-81,billing,done,14 Mar 2026 23:30\njob-82,,done,15 Mar 2026 23:30\n"


def test_a_template_takes_columns_and_the_start_and_keeps_the_old_id_as_the_trace():
    result = read(NIGHTS, run_id="{job_name}-{start:%Y%m%d}", timezone="UTC")
    assert result.run_ids == ["billing-20260314"]
    assert result.records[0]["run"]["trace_id"] == "job-81"
    assert result.faults == [(3, "run_id", "required")]
    assert "Dropped" not in result.notes


def test_dates_are_spelled_in_the_named_zone():
    text = "status,begun\ndone,2026-03-14T23:30:00Z\n"
    assert read(text, run_id="{begun:%F}").run_ids == ["2026-03-14"]
    assert read(text, run_id="{automation_id}:{begun:%F}", timezone="Asia/Tokyo").run_ids == ["invoices:2026-03-15"]


def test_with_no_start_column_the_start_is_the_end_less_the_duration():
    text = "status,observed_at,duration_ms\ndone,2026-03-15T00:10:00Z,1200000\n"
    assert read(text, run_id="{start_date}").run_ids == ["2026-03-14"]
    assert read(text, run_id="{start}").run_ids == ["2026-03-14T23:50:00"]


def test_it_works_on_json_in_the_apis_shape():
    record = {"run": {"run_id": "x", "task_id": "T-1"}, "status": "done", "fields": {"region": "eu"}}
    assert read(json.dumps(record), run_id="{task_id}/{fields.region}").run_ids == ["T-1/eu"]


def test_a_built_id_is_screened_like_any_other():
    assert read("status,owner\ndone,zq@mail.example\n", run_id="{owner}").faults == [(2, "run_id", "email_address")]


def test_rows_that_fall_together_are_pointed_out():
    assert "1 row had the same run id" in read(NIGHTS, run_id="{start:%Y-%m}", timezone="UTC").notes


def test_a_column_named_like_the_start_is_taken_as_typed_unless_it_is_given_a_format():
    text = "status,Date,Start Time\ndone,14.03.2026,01:00\n"
    assert read(text, run_id="{date}@{start_time}").run_ids == ["14.03.2026@01:00"]
    assert read(text, run_id="{date:%F}").run_ids == ["2026-03-14"]
