"""What needs no server: `pilot diff`, and the client while its server is down."""

import contextlib
import io
import logging
import socket
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import yaml

from benchmarks import workload
from benchmarks.figures import Figure, confirm, seconds
from benchmarks.lab import Lab
from benchmarks.site import HOST
from pilot.client import Client
from pilot.config import cli

_CALLS = 2000  # few enough that the client's queue holds them all: a dropped record would cost less


def measure(lab: Lab) -> Iterator[Figure]:
    rounds, many = range(lab.sizes.rounds), lab.sizes.steps
    _diff_here(_diff_arguments(lab.scratch, 10, "warm"))
    # Each round has ids of its own, as a command does: the leak screen would remember all of the small files' ids.
    pairs = [
        [_diff_arguments(lab.scratch, steps, f"round{number}") for steps in (many, many // 10)] for number in rounds
    ]
    for how, diff in (("", _diff_as_a_command), (", without Python's start", _diff_here)):
        in_turn = [[seconds(diff, arguments) * 1000 for arguments in pair] for pair in pairs]
        slow, quick = map(median, zip(*in_turn, strict=True))
        yield Figure(f"`pilot diff` on {many:,} steps{how}", slow, " ms", quick, f"on {many // 10:,}", at_most=12)

    calls = [_call_times(lab.scratch / "calls.log", f"client-{number}") for number in rounds]
    ours, logged = map(median, zip(*calls, strict=True))
    yield Figure("A client call with the server down", ours, " µs", logged, "`logging.info` to a file", at_most=5)


def _diff_arguments(folder: Path, steps: int, name: str) -> list[str]:
    """YAML, in which the child replaces one step in a hundred."""
    parent = [f"{name}-{steps}-{number}" for number in range(steps)]
    child = [step if place % 100 else f"new-{step}" for place, step in enumerate(parent)]
    files = [folder / f"{name}-{steps}-{label}.yaml" for label in "12"]
    for label, file, ids in zip("12", files, (parent, child), strict=True):
        file.write_text(yaml.dump(workload.definition(ids, label), Dumper=yaml.CSafeDumper, sort_keys=False))
    return ["diff", *map(str, files)]


def _diff_as_a_command(arguments: list[str]) -> None:
    subprocess.run([sys.executable, "-m", "pilot", *arguments], stdout=subprocess.DEVNULL, check=True)


def _diff_here(arguments: list[str]) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        confirm(cli.main(arguments) == 0, "the child would be accepted")


def _call_times(log_file: Path, seed: str) -> tuple[float, float]:
    """Microseconds for each. The client is given dicts, so its time includes validation and the leak screen."""
    events = list(workload.events(seed, _CALLS))
    logger = logging.Logger("bench")
    logging.getLogger("pilot.client").setLevel(logging.CRITICAL)
    with socket.socket() as closed, contextlib.closing(logging.FileHandler(log_file)) as handler:
        closed.bind((HOST, 0))  # ours, and not listening
        logger.addHandler(handler)
        client = Client(
            f"http://{HOST}:{closed.getsockname()[1]}", "unused", exit_timeout=0, spool=log_file.parent / seed
        )
        ours = seconds(list, map(client.record_runner_shadow_event, events))
        confirm(not client.stats().dropped, "the client would queue every record")
        client.close()
        logged = seconds(list, map(partial(logger.info, "passed %s"), [event["boundary"] for event in events]))
    return ours / _CALLS * 1e6, logged / _CALLS * 1e6
