"""Every release opens the homes of those before it. `dump_home.py` makes a dump."""

import json
import sqlite3
import zipfile
from contextlib import closing

import httpx
import pytest

from pilot import __version__
from tests.support.reports import both
from tests.support.seed import PASSWORD
from tests.support.site import POSTGRES_URL, wait_for
from tests.whole.dump_home import DATABASES, DUMPS

pytestmark = pytest.mark.skipif(bool(POSTGRES_URL), reason="the dumps are of SQLite")


def pack(dump, folder):
    """As the first release's `pilot backup` did, so that its format stays readable too."""
    with zipfile.ZipFile(folder / "backup.zip", "w") as archive:
        archive.writestr("pilot-backup.json", json.dumps({"format": 1, "files": [f"{n}.sqlite3" for n in DATABASES]}))
        for name in DATABASES:
            with closing(sqlite3.connect(folder / name)) as database:
                database.executescript((dump / f"{name}.sql").read_text())
                database.execute("PRAGMA journal_mode=WAL")
            archive.write(folder / name, f"{name}.sqlite3")


def within(old, new):
    """`new`, without the keys that later releases have added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


def stored_answers(expected):
    """What a proposal would now be approved on is worked out anew on each reading."""
    for address, answer in expected["answers"].items():
        worked_out = ["loosenings", "readiness", "revision"] * (answer.get("state") == "proposed")
        yield address, {key: value for key, value in answer.items() if key not in worked_out}


def query(file, sql):
    with closing(sqlite3.connect(file, timeout=30)) as database:
        return database.execute(sql).fetchall()


def columns(file):
    listing = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    return set(query(file, listing))


def test_this_release_has_a_dump():
    assert {"pilot.sql", "decided.sql"} <= {file.name for file in (DUMPS / __version__).iterdir()}


@pytest.mark.parametrize("dump", sorted(DUMPS.glob("*")), ids=lambda dump: dump.name)
def test_an_old_home_is_migrated_read_and_carried_on(dump, blank_site, seeded_site):
    site, expected = blank_site, json.loads((dump / "expected.json").read_text())
    pack(dump, site.folder)
    assert site.command("restore", "backup.zip").returncode == 0
    assert site.command("key", "adopt").returncode == 0  # a dump comes without its key
    history = site.home / "engine.sqlite3"
    [(workflow, created)] = query(
        history, "SELECT workflow_uuid, created_at FROM workflow_status WHERE status = 'PENDING'"
    )
    site.tokens["approver"] = expected["token"]
    site.env["PILOT_DURABLE_HISTORY_DAYS"] = "10000"

    site.start()
    recounting = "SELECT 1 FROM runs_automation WHERE generation <> judged_generation"
    wait_for(lambda: not query(site.home / "pilot.sqlite3", recounting), seconds=60)

    assert columns(site.home / "pilot.sqlite3") == columns(seeded_site.home / "pilot.sqlite3"), "a migration was edited"
    for address, answer in stored_answers(expected):
        assert within(answer, site.get(address)) == answer, address
    assert site.send(both())["accepted"] == 2
    assert site.command("audit", "verify").returncode == 0
    with httpx.Client(base_url=site.url, trust_env=False, timeout=60) as browser:
        token = browser.get("/login/").cookies["pilot_csrf"]
        browser.post("/login/", data={"username": "viewer", "password": PASSWORD, "csrfmiddlewaretoken": token})
        assert "shop-automation" in browser.get("/").text

    # The interrupted workflow is resumed from its history, and ends because its connection is gone.
    execution = f"executions/{expected['interrupted_execution']}/"
    wait_for(lambda: site.get(execution)["state"] not in ("queued", "running"), seconds=60)
    resumed = f"SELECT created_at FROM workflow_status WHERE workflow_uuid = '{workflow}' AND status = 'SUCCESS'"
    assert wait_for(lambda: query(history, resumed)) == [(created,)]
