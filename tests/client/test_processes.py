"""The client inside a real runner's process: at exit, across forks, and with the server down or hanging."""

import os
import signal
import subprocess
import sys

import pytest

from pilot.client import Client
from pilot.config.cli import main
from tests.client.stand_in import HANG

RUNNER = """
import sys, threading
from pilot.client import Client

pilot = Client(project_id="shop", timeout=600, exit_timeout=float(sys.argv[1]))
square = pilot.experiment("square", lambda n: n * n, lambda n: n ** 2)
for number in range(5):
    try:
        with pilot.run("invoices", number) as run, run.step("divide"):
            print(square(number), 12 // number)
    except ZeroDivisionError as fault:
        print(fault)
    pilot.flush(0.01)
print("django" in sys.modules)
sys.exit(7)
"""

FORKS = """
import multiprocessing, os, sys
from pilot.client import Client

pilot = Client(project_id="shop", side="shadow", exit_timeout=30)

def work(name):
    with pilot.run("invoices", name):
        pass

work("before")
child = multiprocessing.get_context("fork").Process(target=work, args=("multiprocessing",))
child.start()
child.join()
with pilot.run("invoices", "around"):
    if not os.fork():
        work("fork")
        sys.exit()
    os.wait()
"""


def run(script, url, *arguments):
    environment = {**os.environ, "PILOT_URL": url, "PILOT_TOKEN": "a-token"}
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_a_runner_ends_with_the_same_results_while_the_server_is_up_down_or_hanging(stand_in, down_url):
    up = run(RUNNER, stand_in.url, "30")
    assert (up.returncode, up.stderr) == (7, "")
    assert up.stdout.splitlines() == ["integer division or modulo by zero", "1 12", "4 6", "9 4", "16 3", "False"]
    assert len(stand_in.stored) == 5 * (6 + 2)  # flushed at exit

    stand_in.script = [HANG] * 10
    for troubled in (run(RUNNER, down_url, "0.2"), run(RUNNER, stand_in.url, "1")):
        assert (troubled.returncode, troubled.stdout) == (up.returncode, up.stdout)
        assert "pilot flush" in troubled.stderr
        assert "Traceback" not in troubled.stderr
    assert len(stand_in.script) < 10


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_sends_its_own_records_and_not_its_parents(stand_in):
    assert run(FORKS, stand_in.url).returncode == 0
    reported = sorted((o["run"]["run_id"], o["status"]) for o in stand_in.records())
    names = ("around", "before", "fork", "multiprocessing")
    assert reported == [(name, status) for name in names for status in ("completed", "running")]


JOB = """
import atexit, multiprocessing, os, resource, signal, sys, time
atexit.register(lambda: at_exit())  # so that it runs after the client's own
from pilot.client import Client

pilot = Client(project_id="shop", exit_timeout=30)
at_exit = lambda: None

def work(name):
    with pilot.run("invoices", name):
        pass

if __name__ == "__main__":
"""
POOL = "with multiprocessing.get_context({!r}).Pool(2) as pool: pool.map(work, range(20))"
IN_A_STEP = "with pilot.run('invoices', 1) as run, run.step('load'): "
TERMINATE = "os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)"
FULL_DISK = "resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))"


@pytest.fixture
def job(tmp_path, stand_in):
    def start(*lines):
        (script := tmp_path / "job.py").write_text(JOB + "".join(f"    {line}\n" for line in lines))
        environment = {**os.environ, "PILOT_URL": stand_in.url, "PILOT_TOKEN": "a-token"}
        return subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True, timeout=120)

    return start


def results(stand_in):
    """A record that was sent twice counts once, as on the server."""
    ends = {(o["run"]["run_id"], o["status"]) for o in stand_in.records() if o["status"] != "running"}
    return sorted(status for _, status in ends)


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        ([POOL.format("fork")], 20),
        ([POOL.format("spawn")], 20),
        (["at_exit = lambda: work(1)"], 1),
        (["for number in range(2000): work(number)"], 2000),
        ([FULL_DISK, "work(1)", "work(2)", "os._exit(0)"], 2),
        (
            [
                "import threading",
                "def refuse(thread): raise RuntimeError",
                "threading.Thread.start = refuse",
                "work(1)",
            ],
            1,
        ),
    ],
    ids=["fork", "spawn", "atexit", "burst", "full disk", "no threads"],
)
def test_every_finished_result_has_arrived_when_the_job_ends(job, stand_in, lines, count):
    done = job(*lines)
    assert (done.returncode, done.stderr) == (0, "")
    assert results(stand_in) == ["completed"] * count


def test_with_no_spool_a_pools_workers_flush_briefly(no_spool, job, stand_in):
    assert job(POOL.format("fork")).returncode == 0
    assert results(stand_in) == ["completed"] * 20


@pytest.mark.parametrize(
    ("lines", "code", "statuses"),
    [
        (["work(1)", "os._exit(3)"], 3, ["completed"]),
        (["work(0)", IN_A_STEP + TERMINATE], -15, ["cancelled", "completed"]),
        ([IN_A_STEP + "os._exit(0)"], 0, ["cancelled"]),
        (
            ["signal.signal(15, lambda *_: sys.exit(0))", "with pilot.run('invoices', 1): " + TERMINATE],
            0,
            ["cancelled"],
        ),
    ],
    ids=["os._exit", "SIGTERM", "os._exit in a step", "a handler that exits"],
)
def test_the_next_client_tells_how_a_process_ended(job, stand_in, spool, lines, code, statuses):
    assert job(*lines).returncode == code
    with Client(stand_in.url, "a-token") as later:
        assert later.flush(30)
    assert results(stand_in) == statuses
    assert list(spool.iterdir()) == []


def test_a_child_that_lives_on_does_not_hide_its_parents_death(job, stand_in, down_url, monkeypatch):
    leave_a_child = "os.fork() or (os.close(1), os.close(2), time.sleep(120), os._exit(0))"
    done = job(IN_A_STEP + f"print({leave_a_child}, flush=True); os._exit(0)")
    try:
        monkeypatch.setenv("PILOT_TOKEN", "a-token")
        assert [main(["flush", "--url", url]) for url in (down_url, stand_in.url)] == [2, 0]
    finally:
        os.kill(int(done.stdout), signal.SIGKILL)
    assert results(stand_in) == ["cancelled"]
