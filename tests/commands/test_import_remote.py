"""`pilot import` in this process: `--url` against a stand-in, and `--dry-run`."""

import io
import json
import sys

import pytest

from pilot.config.cli import main
from tests.client.stand_in import nobody_listening, standing_in
from tests.formats.reports.readers import test_temporal_chains as chains

ROWS = "imports/7/rows"
WHERE = ["--side", "current", "--project", "shop", "--automation", "invoices"]


@pytest.fixture
def stand_in():
    with standing_in() as server:
        yield server


@pytest.fixture
def pilot_import(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PILOT_TOKEN", "a-token")

    def run(files, *options):
        for name, text in files.items():
            if text is not None:
                (tmp_path / name).write_text(text)
        code = main(["import", *(str(tmp_path / name) for name in files), *WHERE, *options])
        return code, *capsys.readouterr()

    return run


def test_unsafe_values_and_other_columns_never_leave_the_host(pilot_import, stand_in):
    text = "run_id,status,safe_summary,log\n1,done,,zq-log\n2,done,at /srv/zq-path,\n"
    code, out, err = pilot_import({"runs.csv": text}, "--url", stand_in.url)

    assert (code, out) == (1, "1 stored, 0 already there, 1 rejected.\n")
    assert "runs.csv, line 3: safe_summary:" in err
    assert "not stored: log." in err
    stored, refused = stand_in.records(ROWS)
    assert stored["run"]["run_id"] == "1"
    assert refused == {"refused": "absolute_path", "run": stored["run"] | {"run_id": "2"}, "side": "current"}
    assert "zq-" not in repr(stand_in.requests) + err


def test_the_servers_refusals_are_traced_to_their_file_and_line(pilot_import, stand_in):
    refused = {"index": 3, "field": "failure_category", "rule": "unknown_failure_category", "message": "is unknown"}
    echoed = [{"index": index, "field": None, "rule": "required", "message": "was refused"} for index in (0, 1)]
    stand_in.script = [None, None, (200, {"accepted": 0, "duplicates": 1, "errors": [*echoed, refused]})]
    files = {"a.csv": "run_id,status\n1,done\n", "b.csv": "run_id,status\n2,\n3 3,done\n4,done\n5,done\n"}
    code, out, _ = pilot_import(files, "--url", stand_in.url, "--output", "json")

    answer = json.loads(out)
    assert (code, answer["accepted"], answer["duplicates"], answer["import_id"]) == (1, 1, 1, 7)
    assert [(error["index"], error["line"]) for error in answer["errors"]] == [(1, 2), (2, 3), (4, 5)]
    assert answer["errors"][2] == {**refused, "index": 4, "file": "b.csv", "line": 5}


def test_a_long_file_goes_in_requests_that_a_proxy_lets_through(pilot_import, stand_in):
    text = "run_id,status,fields.a,fields.b,fields.c\n" + "".join(
        f"{n},done{(',' + 'x' * 500) * 3}\n" for n in range(600)
    )
    assert pilot_import({"runs.csv": text}, "--url", stand_in.url)[0] == 0
    assert [record["run"]["run_id"] for record in stand_in.records(ROWS)] == [str(number) for number in range(600)]
    assert max(len(body) for _, _, body in stand_in.requests) < 600_000


def test_an_unreadable_file_stores_nothing_and_costs_only_itself(pilot_import, stand_in, tmp_path):
    late_fault = "run_id,status,observed_at\n" + "1,done,2026-01-01\n" * 600 + "2,done,01/02/2026\n"
    files = {"missing.csv": None, "late.csv": late_fault, "good.csv": "run_id,status\n3,done\n"}
    code, _, err = pilot_import(files, "--url", stand_in.url)

    assert (code, len(stand_in.records(ROWS))) == (2, 1)
    assert "missing.csv: cannot be opened" in err
    assert "late.csv: line 602" in err
    assert str(tmp_path) not in err


def test_a_server_that_is_down_or_refuses_is_exit_2(pilot_import, stand_in):
    files = {"runs.csv": "run_id,status\n1,done\n"}
    stand_in.script = [(401, {"errors": [{"field": None, "rule": "invalid_token", "message": "send a valid token"}]})]
    with nobody_listening() as down:
        for url, rule in ((stand_in.url, "invalid_token"), (down, "unreachable")):
            code, out, err = pilot_import(files, "--url", url)
            assert (code, out) == (2, "")
            assert rule in err


def test_many_rejections_are_summed_up_on_the_terminal_and_listed_in_json(pilot_import, db):
    code, out, err = pilot_import({"runs.csv": "run_id,status\n" + "1,\n" * 700}, "--dry-run", "--output", "json")
    assert (code, len(json.loads(out)["errors"])) == (1, 700)
    assert len(err.splitlines()) == 51
    assert "required 700" in err


def test_standard_input_is_read_with_a_progress_bar_on_a_terminal(monkeypatch, capsys, db):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"run_id,status\n1,done\n2,done\n")))
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")

    assert main(["import", "-", *WHERE, "--dry-run"]) == 0
    out, err = capsys.readouterr()
    assert out == "2 valid, 0 rejected. Nothing was stored.\n"
    assert "2 records" in err


def test_the_parts_of_a_workflow_are_sent_as_one_run(pilot_import, stand_in):
    files = {f"{n}.json": json.dumps(part) for n, part in enumerate((chains.FIRST, chains.LAST, chains.MIDDLE))}

    assert pilot_import(files, "--url", stand_in.url)[:2] == (0, "1 stored, 0 already there, 0 rejected.\n")
