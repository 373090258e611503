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
import time
from contextlib import closing
from pathlib import Path

import django

from pilot import __version__

DUMPS = Path(__file__).parents[1] / "fixtures" / "homes"
DATABASES = ("pilot", "engine")


def fill_the_rest(site):
    """What a World lacks, in a project of its own. Returns the addresses that show it."""
    from tests.support.reports import ago, both, observed, passed, step

    bank, why = {"project": "bank"}, {"reason": "agreed at the review"}
    tagged = bank | {"tags": {"region": "eu"}, "fields": {"total": 1}, "steps": [step("load", item="a")]}
    site.send(both("accepted", {"fields": {"total": 2}}, **tagged) + both("rerun", **tagged))
    site.send([observed("shadow", "rerun", status="failed", observed_at=ago(hours=2), **bank)])
    site.send([observed("current", "waived", **bank)])
    assert site.post("observations/", observed("shadow", "refused", safe_summary="\n", **bank)).status_code == 400
    beats = [
        passed("heartbeat_started", "rerun", side="shadow", observed_at=ago(minutes=n), **bank) for n in range(101)
    ]
    site.send(beats, "events/")
    site.ok("POST", f"runs/{site.run('waived')['id']}/waive/", why)
    [divergence] = site.rows("divergences/", project_id="bank")
    site.ok("POST", f"divergences/{divergence['id']}/accept/", why)

    site.send(both("varies", {"fields": {"total": 2}}, automation="summaries", **tagged))
    settings = {"comparison": "rates", "varying": ["total"], "policy": {"max_failure_increase": 0.05}}
    settings["step_map"] = {"Load": "load"}
    site.configure(settings | {"owner": "payments", "due": "2027-06-30"}, automation_id="summaries")
    attributes = {"project_id": "bank", "side": "shadow", "run_id": "traced"}
    span = {
        "traceId": "1" * 32,
        "spanId": "2" * 16,
        "name": "traced",
        **dict.fromkeys(("startTimeUnixNano", "endTimeUnixNano"), str(time.time_ns() - 3600 * 10**9)),
        "attributes": [{"key": f"pilot.{key}", "value": {"stringValue": value}} for key, value in attributes.items()],
    }
    site.ok("POST", "otlp/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    nouns = ("runs", "divergences", "automations")
    return [f"{noun}/{row['id']}/" for noun in nouns for row in site.rows(f"{noun}/", project_id="bank")]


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
        *fill_the_rest(site),
    ]

    # The connection takes the call and never answers, so this workflow is in the middle of a step when all is killed.
    order = {"kind": "run_shadow", "connection": "jobs", **world.run, "run_id": "interrupted"}
    interrupted = site.ok("POST", "executions/", order)["id"]
    with silent.accept()[0]:
        answers = {address: site.get(address) for address in addresses}
        site.stop(signal.SIGKILL)
    for address, answer in answers.items():
        for key in ("state", "lag_seconds") if address.startswith("sources/") else ("trend",):
            answer.pop(key, None)  # it moves with the clock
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
