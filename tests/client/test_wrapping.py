"""`pilot run`, as a scheduler would start it."""

import hmac
import os
import signal
import subprocess
import sys
from datetime import datetime

import pytest

from pilot.client.wrapping.fields import read_fields
from pilot.client.wrapping.run_ids import fill_run_id
from pilot.core.errors import RefusedError
from tests.client.stand_in import HANG

NAMED = ["--side", "shadow", "--project", "shop", "--automation", "invoices", "--run-id", "r1"]
NOISY = 'cat; echo err >&2; echo rows=1 >> "$PILOT_FIELDS"; exit 7'


@pytest.fixture
def start(stand_in, spool):
    def started(*command, options=(), **variables):
        told = {"PILOT_URL": stand_in.url, "PILOT_TOKEN": "a-token", "PILOT_SPOOL": str(spool), "PILOT_HASH_KEY": "k"}
        words = [sys.executable, "-m", "pilot", "run", *NAMED, *options, "--", *command]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(words, env={"PATH": os.environ["PATH"], **told, **variables}, **pipes)

    return started


def ended(process, given=b""):
    out, err = process.communicate(given, timeout=60)
    return process.returncode, out, err


def test_the_command_keeps_its_streams_and_exit_code_and_is_reported(start, stand_in):
    given = bytes(range(256)) * 4096
    options = ["--hash-stdout", "--field", "kind=a=b", "--tag", "region=eu"]
    assert ended(start("sh", "-c", NOISY, options=options), given) == (7, given, b"err\n")
    done = stand_in.records()[-1]
    assert (done["side"], done["status"], done["safe_summary"]) == ("shadow", "failed", "Exit code 7")
    assert done["fields"] == {"kind": "a=b", "rows": "1", "stdout": hmac.new(b"k", given, "sha256").hexdigest()[:32]}
    assert done["tags"] == {"region": "eu"}


def test_a_server_that_is_down_or_hangs_goes_unnoticed(start, stand_in, down_url, spool):
    stand_in.script = [HANG] * 10
    for variables in ({"PILOT_URL": down_url}, {}):
        assert ended(start("sh", "-c", NOISY, **variables), b"in") == (7, b"in", b"err\n")
    assert sum(file.read_text().count("Exit code 7") for file in spool.iterdir()) == 4  # an event and a result of each


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"PILOT_URL": ""}, b"PILOT_URL"),
        ({"options": ["--side", "both"]}, b"--side"),
        ({"options": ["--hash-stdout"], "PILOT_HASH_KEY": ""}, b"PILOT_HASH_KEY"),
    ],
)
def test_a_mistake_is_named_and_the_command_runs_unreported(start, stand_in, how, cause):
    code, out, err = ended(start("sh", "-c", NOISY, **how), b"in")
    assert (code, out, stand_in.requests) == (7, b"in", [])
    assert cause in err


@pytest.mark.parametrize(("trap", "code"), [(":", -signal.SIGTERM), ("trap 'exit 0' TERM", 0)])
def test_a_signal_reaches_the_command_and_cancels_the_run(start, stand_in, trap, code):
    process = start("sh", "-c", f"{trap}; echo ready; while :; do sleep 0.05; done")
    process.stdout.readline()
    process.terminate()
    assert ended(process)[0] == code
    assert stand_in.records()[-1]["status"] == "cancelled"


def test_a_command_that_is_missing_fails_as_in_a_shell(start, stand_in, tmp_path):
    assert ended(start(str(tmp_path / "missing")))[0] == 127
    assert stand_in.records()[-1]["status"] == "failed"


def test_a_plain_script_runs_in_crons_own_locale_and_leaves_its_background_work_alone(start, stand_in, tmp_path):
    (script := tmp_path / "job").write_text('exec 3<&0; (read late <&3; echo "$late") &\necho "[$LC_CTYPE]"\n')
    script.chmod(0o700)
    process = start(str(script), options=["--hash-stdout"])
    assert process.wait(60) == 0
    assert ended(process, b"late\n") == (0, b"[]\nlate\n", b"")


def test_a_reader_that_goes_away_ends_the_command_as_it_would_have(start):
    with start("yes", options=["--hash-stdout"]) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == -signal.SIGPIPE


def test_a_result_is_withheld_if_a_field_cannot_be_read(start, stand_in):
    code, _, err = ended(start("sh", "-c", 'echo "rows 12" > "$PILOT_FIELDS"'))
    assert (code, [o["status"] for o in stand_in.records()]) == (0, ["running"])
    assert b"PILOT_FIELDS" in err


def test_fields_are_read_as_scripts_write_them(tmp_path):
    (file := tmp_path / "fields").write_bytes(b"\xef\xbb\xbfrows=1\r\n\r\n# counted\nrows =    12\nnote=caf\xc3\xa9")
    assert read_fields(file) == {"rows": "12", "note": "café"}


@pytest.mark.parametrize(
    ("template", "run_id"),
    [
        ("nightly-{now:date}", "nightly-2026-06-09"),
        ("{now:%Y%m%d}-{now:%H}", "20260609-23"),
        (r"{now:\%F}", "2026-06-09"),
        ("{now:minute}", "2026-06-09T23:30"),
        ("{now:%s}", "1781047800"),
        ("{job}-100%", "{job}-100%"),
    ],
)
def test_a_run_id_is_filled_from_the_clock_in_utc(template, run_id):
    assert fill_run_id(template, datetime.fromisoformat("2026-06-10T01:30+02:00")) == run_id


@pytest.mark.parametrize("template", ["{now}", "{now:YYYY-MM-DD}", "{now:", "{now:%Q}"])
def test_a_format_that_would_give_every_run_one_id_is_refused(template):
    with pytest.raises(RefusedError, match="--run-id"):
        fill_run_id(template, datetime.fromisoformat("2026-06-10T01:30Z"))
