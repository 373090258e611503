"""python -m job_service --db FILE: prints its address, and serves until it is stopped."""

import argparse
import multiprocessing
import os
import signal
import threading

from .runner import Runner
from .server import keep_house, make_server, send_reports
from .store import Store


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m job_service",
        description="A small job service on 127.0.0.1. JOB_SERVICE_TOKEN guards it; PILOT_TOKEN signs its reports.",
    )
    parser.add_argument("--db", required=True, help="its SQLite file")
    parser.add_argument("--port", type=int, default=8100, help="0 picks a free one")
    parser.add_argument("--runners", type=int, default=2, help="how many runner processes to start")
    parser.add_argument("--lease-seconds", type=float, default=5, help="how long a silent runner keeps its claim")
    parser.add_argument("--pilot", metavar="URL", help="where to report events and observations")
    parser.add_argument("--stop-with-parent", action="store_true", help="end when the process that started it does")
    arguments = parser.parse_args()

    token, parent = os.environ.get("JOB_SERVICE_TOKEN", ""), os.getppid()
    store = Store(arguments.db)
    server = make_server(store, arguments.port, token)
    url = f"http://127.0.0.1:{server.server_port}"
    runner = Runner(url, token, arguments.lease_seconds)
    for _ in range(arguments.runners):
        multiprocessing.get_context("fork").Process(
            target=runner.run_while_alive, args=[os.getpid()], daemon=True
        ).start()

    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())

    def keep_reporting() -> None:
        while not stopped.wait(1):
            send_reports(store, arguments.pilot, os.environ.get("PILOT_TOKEN", ""))

    threading.Thread(target=server.serve_forever, daemon=True).start()
    if arguments.pilot:
        threading.Thread(target=keep_reporting, daemon=True).start()
    print(url, flush=True)
    while not stopped.wait(0.1) and not (arguments.stop_with_parent and os.getppid() != parent):
        keep_house(store)


if __name__ == "__main__":
    main()
