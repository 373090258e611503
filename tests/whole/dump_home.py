"""Fills a home through a real server, and writes it to tests/fixtures/homes/VERSION/ as SQL.

    .venv/bin/python -m tests.whole.dump_home

Run it, and `decided_home.py`, once for each release.
A released dump is never made again: every later release must open it as it is.
"""

import json
import os
import re
import signal
import socket
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import django

from pilot import __version__

DUMPS = Path(__file__).parents[1] / "fixtures" / "homes"
DATABASES = ("pilot", "engine")


def fill(site, silent):
    """Returns what a later release must still answer."""
    from tests.support.site import wait_for
    from tests.whole.world import World

    site.env["PILOT_CONNECTIONS"] = json.dumps({"jobs": {"url": f"http://127.0.0.1:{silent.getsockname()[1]}"}})
    site.seed()
    world = World(site.start(), "shop")
    wait_for(lambda: site.one("executions/")["state"] == "completed")
    addresses = [f"{noun}/{pk}/" for noun, pks in world.ids.items() for pk in pks if noun != "automations"]
    addresses += [
        f"workflows/{world.ids['workflows'][0]}/steps/",
        f"decisions/{world.ids['decisions'][1]}/evidence.json",
    ]

    # The connection takes the call and never answers, so this workflow is in the middle of a step when all is killed.
    order = {"kind": "run_shadow", "connection": "jobs", **world.run, "run_id": "interrupted"}
    interrupted = site.ok("POST", "executions/", order)["id"]
    with silent.accept()[0]:
        answers = {address: site.get(address) for address in addresses}
        site.stop(signal.SIGKILL)
    for answer in answers.values():
        answer.pop("trend", None)  # of the last days, so it moves with the calendar
    return {"token": site.token("approver"), "interrupted_execution": interrupted, "answers": answers}


def main(scratch):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.support.site import Site

    site = Site(scratch, postgres=False)
    try:
        with socket.create_server(("127.0.0.1", 0)) as silent:
            silent.settimeout(120)
            files = {"expected.json": json.dumps(fill(site, silent), indent=1)}
    finally:
        site.remove()
    for name in DATABASES:
        with closing(sqlite3.connect(site.home / f"{name}.sqlite3")) as database:
            files[f"{name}.sql"] = "\n".join(database.iterdump())
    local = "|".join(map(re.escape, (str(scratch), str(DUMPS.parents[2]), sys.base_prefix, "127.0.0.1")))
    assert not [name for name, text in files.items() if re.search(local, text)], "a path or an address would be kept"
    (DUMPS / __version__).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (DUMPS / __version__ / name).write_text(text + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
