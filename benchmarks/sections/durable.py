"""Run shadows from the outbox to their verdicts, against engines that do nothing."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.util import find_spec

from benchmarks import workload
from benchmarks.figures import Figure, confirm, say
from benchmarks.lab import Lab
from benchmarks.senders import warm_up
from benchmarks.site import HOST, Site, free_port, stop_group, wait_until

_CHECKPOINTS = 2  # of a run shadow: reading the run, and filing the outcome


def measure(lab: Lab) -> Iterator[Figure]:
    count = lab.sizes.workflows
    with lab.site() as site:
        ours = _shadow_rate(site.start(), count)
    with lab.site() as site:
        bare = float(site.python("-m", "benchmarks.programs.bare_dbos", str(count), str(_CHECKPOINTS)))
        yield Figure("Run shadows", ours, "/s", bare, f"one bare DBOS, {_CHECKPOINTS} no-op steps", at_least=0.6)
        if not (temporal := shutil.which("temporal")):
            say("Skipping Temporal: there is no `temporal` on PATH. conda-forge has it as temporalio-cli.")
        elif not find_spec("temporalio"):
            say("Skipping Temporal: install the `bench` extra.")
        else:
            theirs = _temporal_rate(site, temporal, count // 5)
            yield Figure("Run shadows", ours, "/s", theirs, "Temporal's dev server, 8 no-op activities", at_least=3)


def _shadow_rate(site: Site, count: int) -> float:
    """From switching an automation to `durable` until each of its runs has been derived, judged and filed."""
    events = list(workload.events("durable", count * len(workload.BOUNDARIES)))
    reported = ("run", "status", "attempt_count", "evidence_refs", "observed_at")
    currents = [{"side": "current"} | {key: event[key] for key in reported} for event in events if "status" in event]
    warm_up(site, "events", workload.bodies(events))
    warm_up(site, "observations", workload.bodies(currents))
    address = f"/api/v1/automations/{site.value('SELECT id FROM runs_automation')}/"
    time.sleep(3)  # a worker's heartbeat begins before its engine has started
    started_ns = time.time_ns()
    site.request(address, json.dumps({"shadow_source": "durable"}).encode(), method="PATCH")

    def have_finished() -> bool:
        time.sleep(0.5)
        return bool(site.value("SELECT COUNT(finished_ns) FROM durable_execution") == count)

    wait_until(have_finished, "every run would be derived")
    confirm(site.value("SELECT COUNT(*) FROM runs_run WHERE verdict = 'match'") == count, "the sides would match")
    return float(count * 1e9 / (site.value("SELECT MAX(finished_ns) FROM durable_execution") - started_ns))


def _temporal_rate(site: Site, temporal: str, count: int) -> float:
    port = free_port()
    serve = [temporal, "server", "start-dev", "--headless", "--ip", HOST, "--port", str(port), "--log-level", "never"]
    serve += ["--db-filename", str(site.folder / "temporal.sqlite3")]
    serve += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
    # None of the user's own Temporal settings, and no call home.
    env = {"PATH": os.environ["PATH"], "HOME": str(site.folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with ExitStack() as cleanup:
        cleanup.callback(
            stop_group, subprocess.Popen(serve, env=env, stdout=subprocess.DEVNULL, start_new_session=True)
        )
        ask = [temporal, "operator", "namespace", "describe", "-n", "default", "--address", f"{HOST}:{port}"]
        wait_until(
            lambda: subprocess.run(ask, env=env, capture_output=True).returncode == 0, "Temporal would start", 60
        )
        return float(site.python("-m", "benchmarks.programs.bare_temporal", f"{HOST}:{port}", str(count)))
