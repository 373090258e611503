"""What a run of three steps costs the job that reports it, against the client of 1.0.0, which had no spool."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure
from benchmarks.lab import Lab
from benchmarks.site import CHECKOUT, HOST

_RUNS = 2000  # few enough that the queue of 1.0.0 holds them all


class _AcceptsAll(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        count = len(self.rfile.read(int(self.headers["Content-Length"])).splitlines())
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"accepted": count, "duplicates": 0, "errors": []}).encode())

    def log_message(self, format: str, *arguments: object) -> None:
        """Keeps the tables clean."""


def measure(lab: Lab) -> Iterator[Figure]:
    if not (old := lab.first_release()):
        return
    with ThreadingHTTPServer((HOST, 0), _AcceptsAll) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for side in ("current", "shadow"):
            arguments = [f"http://{HOST}:{server.server_port}", side, str(_RUNS)]
            rounds = [
                [*_microseconds(CHECKOUT, arguments, lab.scratch), *_microseconds(old, arguments, lab.scratch)]
                for _ in range(lab.sizes.rounds)
            ]
            caller, whole, old_caller, old_whole = map(median, zip(*rounds, strict=True))
            yield Figure(f"CPU of a {side} run, in the caller's thread", caller, " µs", old_caller, "1.0.0", at_most=2)
            yield Figure(f"CPU of a {side} run, with its delivery", whole, " µs", old_whole, "1.0.0")
        server.shutdown()


def _microseconds(source: Path, arguments: list[str], scratch: Path) -> list[float]:
    environment = os.environ | {"PYTHONPATH": str(source), "PILOT_SPOOL": str(scratch / "spool"), "no_proxy": HOST}
    program = [sys.executable, "-P", str(CHECKOUT / "benchmarks/programs/reporting.py"), *arguments]
    printed = subprocess.run(program, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return [float(seconds) / _RUNS * 1e6 for seconds in printed.split()]
