"""Runs COUNT workflows of CHECKPOINTS no-op steps, and prints how many ended a second.

The database, its pragmas and the queue's concurrency are those of pilot's engine, so only the work differs.
"""

import os
import sys
import threading
import time
from pathlib import Path

from dbos import DBOS, DBOSClient

from pilot.durable.engine import history
from pilot.durable.options import durable_options

_ended = threading.Semaphore(0)


@DBOS.step()
def nothing() -> None:
    pass


@DBOS.workflow(name="steps")
def steps(checkpoints: int) -> None:
    for _ in range(checkpoints):
        nothing()
    _ended.release()


def main(count: int, checkpoints: int) -> None:
    url, file = os.environ["PILOT_DATABASE_URL"], Path(os.environ["PILOT_HOME"], "bare.sqlite3")
    database = history.postgres_database(url) if url else history.sqlite_database(file)
    DBOS(
        config={
            "name": "bare",
            "application_version": "1",
            "system_database_url": f"{database.dialect.name}:///bare",
            "system_database_engine": database,
            "use_listen_notify": False,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    DBOS.register_queue("bare", worker_concurrency=durable_options().durable_concurrency, polling_interval_sec=0.05)
    client = DBOSClient(system_database_engine=database, application_name="bare")
    started = time.perf_counter()
    with database.begin() as transaction:
        for _ in range(count):
            options = {"workflow_name": "steps", "queue_name": "bare", "app_version": "1"}
            client.enqueue_in_transaction(transaction, options, checkpoints)  # type: ignore[arg-type]
    if not all(_ended.acquire(timeout=60) for _ in range(count)):
        sys.exit("the workflows did not end")
    print(count / (time.perf_counter() - started))
    client.destroy()
    DBOS.destroy(workflow_completion_timeout_sec=5)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
