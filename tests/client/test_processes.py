"""The client inside a real runner's process: at exit, across forks, and with the server down or hanging."""

import os
import subprocess
import sys

import pytest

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
        assert "unsent_at_close" in troubled.stderr
        assert "Traceback" not in troubled.stderr
    assert len(stand_in.script) < 10


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_sends_its_own_records_and_not_its_parents(stand_in):
    assert run(FORKS, stand_in.url).returncode == 0
    reported = sorted((o["run"]["run_id"], o["status"]) for o in stand_in.records())
    names = ("around", "before", "fork", "multiprocessing")
    assert reported == [(name, status) for name in names for status in ("completed", "running")]
