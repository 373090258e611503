"""A source's first read of a real engine, against a plain serial loop over the same API."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks.distance import delayed
from benchmarks.figures import Figure, confirm, say
from benchmarks.lab import Lab

_CHECKOUT = Path(__file__).resolve().parents[2]
_ROUND_TRIP_MS = 20  # as to a hosted engine. On loopback, the engine and its reader also share the processors


def measure(lab: Lab) -> Iterator[Figure]:
    runs = lab.sizes.workflows * 3 // 10  # fewer, as the engine has to record each one first
    for engine in ("prefect", "temporal"):
        if engine == "temporal" and not find_spec("temporalio"):
            say("Temporal needs the extra of its name, so it is skipped.")
            continue
        say(f"Starting {engine.title()}, with {runs} runs…")
        with _running(engine, runs) as url, lab.site() as site:
            host, _, port = url.rpartition(":")
            with delayed(int(port), _ROUND_TRIP_MS / 1000) as far_port:
                for where, address in (("on loopback", url), (f"{_ROUND_TRIP_MS} ms away", f"{host}:{far_port}")):
                    arguments = [engine, address, str(runs), str(lab.sizes.rounds)]
                    rounds = json.loads(site.python("-m", "benchmarks.programs.first_read", *arguments))
                    pulled, looped = (runs / median(times) for times in zip(*rounds, strict=True))
                    work = f"A first read of {runs} runs from {engine.title()} {where}, judged and stored"
                    yield Figure(work, pulled, " runs/s", looped, "a serial loop that only reads", at_least=2)


@contextmanager
def _running(engine: str, runs: int) -> Iterator[str]:
    """Yields its address. It is installed on first use, as for `make test-engines`."""
    program = [sys.executable, "-m", "tests.engines.history", engine, str(runs)]
    with subprocess.Popen(program, cwd=_CHECKOUT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        confirm(url := process.stdout.readline().strip(), "the engine would start")
        yield url
