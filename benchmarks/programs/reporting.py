"""`reporting.py URL SIDE RUNS`: prints the CPU seconds of the caller's thread, and of the process until all is sent.

It is run against the client of 1.0.0 too, so it uses only what that has.
"""

import sys
import time

from pilot.client import Client

_WARM_UP = 50


def report(client: Client, numbers: range) -> None:
    for number in numbers:
        with client.run("invoices", f"run-{number}") as run:
            for step_id in ("load", "price", "write"):
                with run.step(step_id):
                    run.fields["rows"] = number


def main(url: str, side: str, runs: str) -> None:
    with Client(url, "unused", project_id="bench", side=side) as client:
        report(client, range(-_WARM_UP, 0))
        client.flush(60)
        thread, process = time.thread_time(), time.process_time()
        report(client, range(int(runs)))
        thread = time.thread_time() - thread
        if not client.flush(60) or client.stats().dropped:
            sys.exit("not every record was sent")
        print(thread, time.process_time() - process)


if __name__ == "__main__":
    main(*sys.argv[1:])
