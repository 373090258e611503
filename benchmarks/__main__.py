"""`python -m benchmarks`: prints each figure beside its baseline, as Markdown tables."""

import argparse
import os
import platform
import signal
import sqlite3
import sys
import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from benchmarks.figures import HEADER
from benchmarks.lab import FULL, QUICK, Lab

SECTIONS = (
    "ingest",
    "rejudging",
    "scale",
    "long_runs",
    "automations",
    "durable",
    "sources",
    "library",
    "client",
    "memory",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--quick", action="store_true", help="small sizes: a trial of the benchmark, not a measurement")
    parser.add_argument("--runs", type=int, metavar="N", help=f"the large history (default: {FULL.large_history:,})")
    parser.add_argument("--rounds", type=int, metavar="N", help=f"of each measurement (default: {FULL.rounds})")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="keep the seeded histories here, for a day's reuse")
    parser.add_argument(
        "--postgres",
        default="",
        metavar="URL",
        help="measure two servers and two workers on PostgreSQL; databases named pilot_bench_* are made and dropped",
    )
    arguments = parser.parse_args()
    if not set(arguments.sections) <= set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too

    sizes = QUICK if arguments.quick else FULL
    sizes = replace(sizes, large_history=arguments.runs or sizes.large_history, rounds=arguments.rounds or sizes.rounds)
    with tempfile.TemporaryDirectory(prefix="pilot-bench-") as scratch:
        lab = Lab(sizes, Path(scratch), arguments.data, arguments.postgres)
        database = "PostgreSQL, two servers, two workers" if lab.postgres else f"SQLite {sqlite3.sqlite_version}"
        print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}, {database}")
        for name in arguments.sections or SECTIONS:
            print(f"\n### {name}\n\n{HEADER}", flush=True)
            for figure in import_module(f"benchmarks.sections.{name}").measure(lab):
                print(figure, flush=True)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
