"""Memory, from Linux's /proc. PSS counts a page that processes share once; RSS counts it in each of them."""

import contextlib
import csv
import random
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path

from benchmarks import workload
from benchmarks.figures import Figure, confirm, say
from benchmarks.lab import Lab
from benchmarks.senders import rate
from benchmarks.site import HOST, Site, stop_group
from pilot.core.times import DAY

_PARTS = 12
_SENDERS = 4


def measure(lab: Lab) -> Iterator[Figure]:
    if not Path("/proc/self/status").exists():
        return say("Skipping memory: it needs Linux.")
    with lab.site() as site:
        held = _long_ingest(site.start(with_baselines=False), lab.sizes.long_ingest)
        yield Figure(f"All of `pilot serve` with {_SENDERS} senders: highest PSS", max(held), " MB", at_most=500)
        yield Figure("The same, as the sum of each process's peak RSS", sum(_of_a_server(site, "VmHWM")), " MB")
    work = f"PSS after {lab.sizes.long_ingest:,} observations"
    yield Figure(work, held[-1], " MB", held[_PARTS // 3 - 1], "after a third of them", at_most=1.1)

    rows = lab.sizes.file_rows
    with lab.site() as site:
        yield Figure(f"`pilot import` of {rows:,} CSV rows: peak RSS", _import(site, rows), " MB", at_most=200)
        site.start(with_baselines=False)
        yield Figure("Their export: the server's largest peak RSS", _export(site, rows), " MB", at_most=200)


def _megabytes(pid: int, field: str) -> float:
    """0 for a process that has ended."""
    with contextlib.suppress(OSError):
        for line in Path("/proc", str(pid), "smaps_rollup" if field == "Pss" else "status").read_text().splitlines():
            if line.startswith(f"{field}:"):
                return int(line.split()[1]) * 1024 / 1e6
    return 0


def _of_a_server(site: Site, field: str) -> list[float]:
    """For each process of the first `pilot serve`."""
    return [_megabytes(pid, field) for pid in site.processes()]


def _long_ingest(site: Site, observations: int) -> list[float]:
    held = []
    for part in range(_PARTS):
        sent = workload.bodies(workload.mixed_observations(f"long-{part}", observations // 2 // _PARTS))
        rate(site, "observations", sent, _SENDERS)
        for page in ("/", "/runs/", "/divergences/") * 4:
            site.request(page)
        held.append(sum(_of_a_server(site, "Pss")))
    return held


def _import(site: Site, rows: int) -> float:
    file, dice, start_ns = site.folder / "runs.csv", random.Random("import"), time.time_ns() - 8 * DAY
    with file.open("w", newline="") as text:
        table = csv.writer(text)
        table.writerow(("run_id", "status", "observed_at", "duration_ms"))
        for number in range(rows):
            observed_at = workload.stamp(start_ns + 7 * DAY * number // rows)
            table.writerow((f"run-{number:07}", "completed", observed_at, dice.randrange(10_000)))
    peak = 0.0
    importer = site.spawn("-m", "pilot", "import", str(file), "--side=current", "--project=shop", "--automation=orders")
    try:
        while importer.poll() is None:
            peak = max(peak, _megabytes(importer.pid, "VmHWM"))
            time.sleep(0.1)
    finally:
        stop_group(importer)
    confirm(site.value("SELECT COUNT(*) FROM runs_run") == rows, "every row would be imported")
    return peak


def _export(site: Site, rows: int) -> float:
    with contextlib.closing(HTTPConnection(HOST, next(iter(site.servers)), timeout=120)) as connection:
        connection.request("GET", "/api/v1/runs/export/?format=csv", headers=site.headers)
        confirm(sum(1 for _ in connection.getresponse()) == rows + 1, "every run would be exported")
    return max(_of_a_server(site, "VmHWM"))
