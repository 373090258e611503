"""No process stores a hash under another key than the one that the database was filled with."""

import json
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest
from django.core import signing
from django.db import connection

from pilot.versions.models import Version
from tests.support.site import POSTGRES_URL, free_port
from tests.support.versions import chain, recorded, submit
from tests.whole.test_recount import DUMP, empty_database, load

SOURCES = 'sources.old = { engine = "prefect", url = "ENGINE", project = "shop", side = "current" }'
OTHER = {"PILOT_SECRET_KEY": "hunter2" * 8}


def assert_refused(done, rule):
    [line] = done.stderr.splitlines()
    assert (done.returncode, f"({rule})" in line, "hunter2" in line) == (2, True, False), line


def test_a_server_that_still_runs_under_an_old_key_records_no_version(api, settings):
    recorded(api, chain("a"))
    settings.SECRET_KEY = "another key"
    answer = submit(api, chain("a", "b"))
    assert (answer.status_code, answer.json()["errors"][0]["rule"]) == (409, "other_secret_key")
    assert Version.objects.count() == 1


def test_another_key_is_refused_wherever_it_would_be_used_until_it_is_adopted(site):
    (site.folder / "flow.json").write_text(json.dumps({"workflow": "billing", "steps": [{"id": "load"}]}))
    (site.folder / "sources.toml").write_text(SOURCES.replace("ENGINE", site.url))
    push = ("push", "flow.json", "--project", "shop")
    site.start().stop()

    assert_refused(site.command(*push, **OTHER), "other_secret_key")
    assert_refused(site.command("serve", "--port", free_port(), **OTHER), "other_secret_key")
    assert_refused(site.command("worker", PILOT_SOURCES="sources.toml", **OTHER), "other_secret_key")
    assert_refused(site.command("pull", "sources.toml", **OTHER), "other_secret_key")
    assert site.command("token", "create", "job", "--role", "reporter", **OTHER).returncode == 0

    assert "now goes by" in site.command("key", "adopt", **OTHER).stderr
    assert "already" in site.command("key", "adopt", **OTHER).stderr
    assert site.command(*push, **OTHER).returncode == 0
    assert_refused(site.command(*push), "other_secret_key")
    assert site.places_holding("key.adopt") and not site.places_holding("hunter2")


@pytest.mark.skipif(not POSTGRES_URL, reason="only PostgreSQL is reached from many homes")
def test_only_a_server_upgrades_a_shared_database_under_a_generated_key(
    blank_site, tmp_path, django_db_setup, django_db_blocker
):
    site, laptop = blank_site, {"PILOT_HOME": str(tmp_path / "laptop")}
    create = ("token", "create", "job", "--role", "reporter")
    (site.folder / "flow.json").write_text(json.dumps({"workflow": "billing", "steps": [{"id": "load"}]}))
    push = ("push", "flow.json", "--project", "shop")

    def migrations():
        with closing(psycopg.connect(site.env["PILOT_DATABASE_URL"])) as database:
            return database.execute("SELECT COUNT(*) FROM django_migrations").fetchone()

    with django_db_blocker.unblock(), empty_database(tmp_path):
        load(DUMP / "pilot.sql")
        site.env["PILOT_DATABASE_URL"] = urlsplit(POSTGRES_URL)._replace(path=connection.settings_dict["NAME"]).geturl()
        before = migrations()
        for words in (create, ["migrate"]):  # the second finds the key that the first has generated
            assert_refused(site.command(*words, **laptop), "no_secret_key")
        assert migrations() == before

        site.start().stop()
        assert site.command(*create, **laptop).returncode == 0
        assert_refused(site.command(*push, **laptop), "other_secret_key")
        assert site.command(*push, **laptop, PILOT_SECRET_KEY=(site.home / "secret-key").read_text()).returncode == 0


@pytest.mark.skipif(bool(POSTGRES_URL), reason="is about a home's own database")
@pytest.mark.parametrize("key", [{}, OTHER], ids=["the home's", "the variable's"])
def test_a_command_upgrades_a_home_only_under_the_key_that_its_server_used(blank_site, key):
    site, generated = blank_site, "the key that the first release made"
    site.home.mkdir()
    (site.home / "secret-key").write_text(generated)
    signed = signing.dumps({}, key.get("PILOT_SECRET_KEY", generated), "django.contrib.sessions.SessionStore")
    with closing(sqlite3.connect(site.home / "pilot.sqlite3", isolation_level=None)) as database:
        database.executescript((DUMP / "pilot.sql").read_text())
        database.execute("INSERT INTO django_session VALUES ('one', ?, '2026-01-01 00:00:00')", [signed])

    if key:
        assert_refused(site.command("token", "list"), "no_secret_key")
    assert site.command("token", "list", **key).returncode == 0
    assert "already" in site.command("key", "adopt", **key).stderr
