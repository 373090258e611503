"""Any value of a definition may be a secret, so nothing that is stored or served may confirm a guess at one."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from pilot.audit.models import AuditEntry
from pilot.config.secret_key import adopt_key
from pilot.formats.definitions import read_definition
from pilot.versions.models import Version
from tests.support.site import POSTGRES_URL
from tests.support.versions import chain, recorded, submit
from tests.whole.dump_home import DUMPS
from tests.whole.test_old_homes import pack


def with_secret(pin):
    step = {"id": "a", "password": pin, "env": [{"name": "X", "value": pin}], f"key {pin}": 1}
    return chain(step, "b", vault=pin, transitions=[{"from": "a", "to": "b", "when": f"pin == {pin}"}])


def hashes_in(text):
    return set(re.findall(r"\b[0-9a-f]{8,}\b", text))


def test_no_hash_that_a_guesser_can_work_out_is_stored_or_served(api):
    file = read_definition(with_secret("4821"))
    guessable = hashes_in(f"{file.digest} {file.definition.model_dump_json()}")
    recorded(api, with_secret("1111"))
    version = recorded(api, with_secret("4821"))
    diff = api.get(f"versions/{version['id']}/diff/")
    kept = repr([list(Version.objects.values()), list(AuditEntry.objects.values()), version, diff])
    assert len(guessable) > 5
    assert not guessable & hashes_in(kept)
    assert ({"password", "env"} < set(diff["changed_keys"]["a"]), diff["rewired"]) == (True, ["a"])


def test_the_same_file_has_another_digest_in_another_project(api):
    for project in ("shop", "other"):
        recorded(api, with_secret("4821"), project_id=project)
    assert Version.objects.values("digest").distinct().count() == 2


def test_after_a_change_of_the_secret_key_nothing_is_called_changed_or_the_same_on_no_grounds(api, settings):
    recorded(api, with_secret("1111"))
    settings.SECRET_KEY = "another key"
    adopt_key()
    across, after = (recorded(api, with_secret(pin))["report"] for pin in ("1111", "2222"))
    assert (across["changed"], across["rewired"], after["changed"]) == ([], [], ["a"])
    assert ["different secret keys" in warning for warning in across["warnings"]] == [True]


def test_against_a_version_of_the_first_release_only_what_it_kept_is_compared(api):
    recorded(api, with_secret("1111"))
    stored = json.loads(Version.objects.get().definition_json)
    del stored["outside"], stored["transitions"][0]["condition"]
    Version.objects.update(definition_json=json.dumps(stored))
    report = recorded(api, with_secret("2222"))["report"]
    assert (report["changed"], report["rewired"]) == (["a"], [])
    assert ["conditions of transitions are not compared" in warning for warning in report["warnings"]] == [True]


@pytest.mark.skipif(bool(POSTGRES_URL), reason="the dump and the backup are of SQLite")
def test_the_first_releases_hashes_are_keyed_and_still_diff_rightly_also_from_a_backup(blank_site):
    site, dump = blank_site, DUMPS / "1.0.0"
    pack(dump, site.folder)
    with closing(sqlite3.connect(site.folder / "pilot")) as database:
        (plain,) = hashes_in(repr(database.execute("SELECT definition_json FROM versions_version").fetchall()))
    site.home.mkdir()
    (site.folder / "pilot").rename(site.home / "pilot.sqlite3")
    keyless = site.command("token", "list")
    assert (keyless.returncode, "has no secret key" in keyless.stderr) == (2, True)
    (site.home / "secret-key").write_text("the key that the first release made")
    assert site.command("token", "list").returncode == 0
    assert site.command("backup", "later.zip").returncode == 0
    assert plain.encode() not in b"".join(file.read_bytes() for file in site.home.glob("pilot.sqlite3*"))
    site.home.rename(site.folder / "lost")
    assert site.command("restore", "later.zip").returncode == 0

    def send(**second):
        first = {"id": "shop-first", "title": "shop-title", "depends_on": []}
        steps = [first, {**first, "id": "shop-second", "depends_on": ["shop-first"], **second}]
        source = json.dumps({"workflow": "shop-workflow", "version": "shop-v2", "steps": steps})
        return submit(site, source, workflow_version="next" if second else "", project_id="shop-project")

    site.start()
    same, changed = send(), send(title="other").json()["report"]
    assert same.status_code == 200, same.text
    assert same.json()["report"]["rewired"] == ["shop-first"]
    assert (changed["changed"], changed["rewired"], changed["warnings"]) == (["shop-second"], [], [])
