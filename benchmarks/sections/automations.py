"""Many automations, against a tenth of them."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import workload
from benchmarks.figures import Figure, say, seconds
from benchmarks.lab import Lab
from benchmarks.senders import warm_up
from benchmarks.site import Site, wait_until
from pilot.core.times import HOUR

_REPORTS_EACH = 20
_EVERY_ROW = "/api/v1/status/"
_PAGES = {"The overview": "/", "The inbox": "/inbox/", "The status": "/status/", "The status API": _EVERY_ROW}


def measure(lab: Lab) -> Iterator[Figure]:
    if not Path("/proc/self/stat").exists():
        return say("Skipping automations: it needs Linux.")
    count = lab.sizes.automations
    many, few = f"with {count:,} automations", f"with {count // 10:,}"
    with lab.site() as large, lab.site() as small:
        sites = {large.start(): count, small.start(): count // 10}
        for site, size in sites.items():
            reports = (one for n in range(size) for one in workload.observations(f"job-{n}", _REPORTS_EACH))
            warm_up(site, "observations", workload.bodies(reports))
        stored = "SELECT COUNT(*) FROM cutover_lastreadiness"
        wait_until(lambda: all(site.value(stored) == size for site, size in sites.items()), "all would be judged")

        for site, size in sites.items():
            _spread_renewals(site, size)
        before = [_cpu_seconds(site) for site in sites]
        time.sleep(lab.sizes.idle_seconds)
        used = [
            100 * (_cpu_seconds(site) - at) / lab.sizes.idle_seconds for site, at in zip(sites, before, strict=True)
        ]
        yield Figure(f"CPU of an idle server, {many}", used[0], "% of a core", used[1], few, at_most=1.5)

        for name, path in _PAGES.items():
            turns = [[1000 * seconds(site.request, path) for site in sites] for _ in range(lab.sizes.page_samples)]
            at_many, at_few = map(median, zip(*turns, strict=True))
            yield Figure(f"{name}, {many}", at_many, " ms", at_few, few, at_most=None if path == _EVERY_ROW else 1.5)
        waits = [seconds(_renew, large, number) for number in range(lab.sizes.rounds)]
        yield Figure(f"From a report to its stored readiness, {many}: the longest", max(waits), " s", at_most=5)


def _spread_renewals(site: Site, size: int) -> None:
    """Each is renewed hourly. Spread as on a server that has long been up, a short sample has its share of that."""
    with site.database() as connection:
        aged = f"{time.time_ns()} - automation_id % {size} * {HOUR // size}"
        connection.execute(f"UPDATE cutover_lastreadiness SET as_of_ns = {aged}")
        connection.commit()


def _cpu_seconds(site: Site) -> float:
    ticks = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13] for pid in site.processes())
    return sum(int(user) + int(system) for user, system in ticks) / os.sysconf("SC_CLK_TCK")


def _renew(site: Site, number: int) -> None:
    name, sent_ns = f"job-{number}", time.time_ns()
    site.send("observations", json.dumps(list(workload.observations(name, _REPORTS_EACH + 2))[-2:]).encode())
    as_of = (
        f"SELECT as_of_ns FROM cutover_lastreadiness JOIN runs_automation ON id = automation_id WHERE ref = '{name}'"
    )
    wait_until(lambda: site.value(as_of) > sent_ns, "its readiness would be renewed")
