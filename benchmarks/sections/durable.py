"""Run shadows from the outbox to their verdicts, against an engine that does nothing."""

import json
import time
from collections.abc import Iterator

from benchmarks import workload
from benchmarks.figures import Figure, confirm
from benchmarks.lab import Lab
from benchmarks.senders import warm_up
from benchmarks.site import Site, wait_until

_CHECKPOINTS = 2  # of a run shadow: reading the run, and filing the outcome


def measure(lab: Lab) -> Iterator[Figure]:
    count = lab.sizes.workflows
    with lab.site() as site:
        ours = _shadow_rate(site.start(), count)
    with lab.site() as site:
        bare = float(site.python("-m", "benchmarks.programs.bare_dbos", str(count), str(_CHECKPOINTS)))
        yield Figure("Run shadows", ours, "/s", bare, f"one bare DBOS, {_CHECKPOINTS} no-op steps", at_least=0.6)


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
