import json
import random
import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing

import pytest

from pilot.core.errors import RefusedError
from pilot.upkeep.backups import back_up, restore
from tests.support.reports import both
from tests.support.site import POSTGRES_URL, wait_for


def execute(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)


def read(file, query):
    with closing(sqlite3.connect(file)) as database:
        return database.execute(query).fetchone()[0]


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "a home? 100%"
    home.mkdir()
    (home / "secret-key").write_text("the key")
    for name in ("pilot.sqlite3", "engine.sqlite3"):
        execute(home / name, "PRAGMA journal_mode=WAL; CREATE TABLE counter (n); INSERT INTO counter VALUES (0)")
    execute(
        home / "pilot.sqlite3",
        "CREATE TABLE django_migrations (app, name); INSERT INTO django_migrations VALUES ('runs', '0001_initial')",
    )
    return home


@pytest.fixture
def saved(home, tmp_path):
    back_up(home, tmp_path / "saved")
    return tmp_path / "saved"


def rule_of(action, *arguments, **options):
    with pytest.raises(RefusedError) as refusal:
        action(*arguments, **options)
    return refusal.value.rule


def repacked(saved, changes):
    with zipfile.ZipFile(saved) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    with zipfile.ZipFile(saved, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved


@pytest.mark.skipif(bool(POSTGRES_URL), reason="backup is for SQLite")
def test_a_served_home_comes_back_with_its_runs_tokens_key_and_history(site):
    site.start().send(both())
    wait_for(lambda: site.get("/healthz")["worker"] == "ok" and "worker started" in site.log.read_text())
    key = (site.home / "secret-key").read_text()
    assert site.command("backup", "saved").returncode == 0
    refused = site.command("restore", "saved")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1) and "never overwrites" in refused.stderr
    site.stop()
    shutil.rmtree(site.home)

    assert site.command("restore", "saved").returncode == 0

    assert (site.home / "secret-key").read_text() == key
    assert read(site.home / "engine.sqlite3", "SELECT COUNT(*) FROM workflow_status") == 0
    assert site.start().run()["verdict"] == "match"


@pytest.mark.skipif(bool(POSTGRES_URL), reason="backup is for SQLite")
@pytest.mark.parametrize("options", [[], ["--revoke-tokens"]])
def test_a_restore_ends_sessions_and_lists_who_has_access_again(site, options):
    database = site.home / "pilot.sqlite3"
    execute(database, "INSERT INTO django_session VALUES ('key', 'data', '2999-01-01')")
    back_up(site.home, site.folder / "saved")
    shutil.rmtree(site.home)

    listed = site.command("restore", "saved", *options).stdout.splitlines()

    token = f"token\t{site.token('admin').split('_')[1]}\tadmin-bot\tadmin\t*\tactive"
    assert "user\tviewer\tviewer\t*" in listed and (token in listed) == (not options)
    assert read(database, "SELECT COUNT(*) FROM django_session") == 0
    assert read(database, "SELECT COUNT(*) FROM access_token WHERE revoked_ns IS NULL") == (0 if options else 5)


def test_postgresql_is_pointed_to_its_own_tools(blank_site):
    done = blank_site.command("backup", "saved", PILOT_DATABASE_URL="postgresql://pilot@127.0.0.1/pilot")
    assert done.returncode == 2 and "pg_dump" in done.stderr


def test_the_backup_and_the_restored_files_are_for_their_owner_alone(saved, tmp_path):
    restored = tmp_path / "new" / "home"
    restore(saved, restored)
    modes = {path.name: path.stat().st_mode & 0o777 for path in [saved, restored, *restored.iterdir()]}
    assert modes == {
        "saved": 0o600,
        "home": 0o700,
        "pilot.sqlite3": 0o600,
        "engine.sqlite3": 0o600,
        "secret-key": 0o600,
    }


def test_both_databases_are_copied_as_they_were_at_one_instant(home, tmp_path):
    stop = threading.Event()

    def count_in_turn():
        with closing(sqlite3.connect(home / "pilot.sqlite3", isolation_level=None)) as first:
            second = sqlite3.connect(home / "engine.sqlite3", isolation_level=None)
            while not stop.wait(0.0005):
                first.execute("UPDATE counter SET n = n + 1")
                second.execute("UPDATE counter SET n = n + 1")
            second.close()

    execute(home / "pilot.sqlite3", "CREATE TABLE ballast AS SELECT zeroblob(3000000)")
    writer = threading.Thread(target=count_in_turn)
    writer.start()
    try:
        wait_for(lambda: read(home / "engine.sqlite3", "SELECT n FROM counter"))
        for n in range(3):
            back_up(home, tmp_path / f"{n}.zip")
    finally:
        stop.set()
        writer.join()
    for n in range(3):
        restore(tmp_path / f"{n}.zip", tmp_path / str(n))
        main, engine = (
            read(tmp_path / str(n) / f"{db}.sqlite3", "SELECT n FROM counter") for db in ("pilot", "engine")
        )
        assert engine > 0 and main - engine in (0, 1)


def test_a_home_whose_engine_never_ran_is_backed_up_too(home, tmp_path):
    (home / "engine.sqlite3").unlink()
    back_up(home, tmp_path / "saved")
    restore(tmp_path / "saved", tmp_path / "new")
    assert {path.name for path in (tmp_path / "new").iterdir()} == {"pilot.sqlite3", "secret-key"}


def test_only_an_earlier_backup_is_replaced_and_only_when_asked(home, saved):
    assert rule_of(back_up, home, saved) == "file_exists"
    assert rule_of(back_up, home, home / "pilot.sqlite3", replace=True) == "file_exists"
    assert rule_of(back_up, home, home, replace=True) == "file_exists"
    before = saved.read_bytes()
    execute(home / "pilot.sqlite3", "UPDATE counter SET n = 5")
    back_up(home, saved, replace=True)
    assert saved.read_bytes() != before


def test_a_wrong_home_or_folder_is_refused_and_nothing_is_created(home, tmp_path):
    assert rule_of(back_up, tmp_path / "absent", tmp_path / "saved") == "nothing_to_back_up"
    assert rule_of(back_up, home, tmp_path / "absent" / "saved") == "unwritable"
    assert rule_of(restore, tmp_path / "absent", tmp_path / "new") == "unreadable"
    assert list(tmp_path.iterdir()) == [home]


def test_a_damaged_database_does_not_replace_a_good_backup(home, saved):
    before = saved.read_bytes()
    with (home / "pilot.sqlite3").open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 100)
    assert rule_of(back_up, home, saved, replace=True) == "damaged_database"
    assert saved.read_bytes() == before


@pytest.mark.parametrize("name", ["pilot.sqlite3", "pilot.sqlite3-wal", "engine.sqlite3", "secret-key"])
def test_restore_never_overwrites(saved, tmp_path, name):
    (tmp_path / name).write_text("precious")
    assert rule_of(restore, saved, tmp_path) == "home_not_empty"
    assert (tmp_path / name).read_text() == "precious"


def test_a_changed_or_cut_off_backup_is_refused_or_restores_the_same_files(saved, tmp_path):
    whole, dice = saved.read_bytes(), random.Random(1)
    restore(saved, tmp_path / "whole")
    refused = 0
    for n in range(80):
        place = dice.randrange(len(whole))
        flipped = whole[:place] + bytes([whole[place] ^ 1 << dice.randrange(8)]) + whole[place + 1 :]
        saved.write_bytes(flipped if n % 4 else whole[:place])
        try:
            restore(saved, tmp_path / str(n))
        except RefusedError as refusal:
            refused += 1
            assert refusal.rule in ("damaged_backup", "not_a_backup")
            assert not list((tmp_path / str(n)).glob("*"))
        else:
            for file in (tmp_path / "whole").iterdir():
                assert (tmp_path / str(n) / file.name).read_bytes() == file.read_bytes()
    assert refused > 40


def test_a_foreign_file_is_refused(home, saved, tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("pilot.sqlite3", "")
    (tmp_path / "empty").touch()
    another_program = repacked(saved, {"pilot.sqlite3": (home / "engine.sqlite3").read_bytes()})
    for file in (tmp_path / "other.zip", tmp_path / "empty", home / "pilot.sqlite3", another_program):
        assert rule_of(restore, file, tmp_path / "new") == "not_a_backup"


def test_a_backup_of_a_newer_release_is_refused(home, saved, tmp_path):
    newer_format = repacked(saved, {"pilot-backup.json": json.dumps({"format": 2})})
    assert rule_of(restore, newer_format, tmp_path / "new") == "newer_backup"
    execute(home / "pilot.sqlite3", "INSERT INTO django_migrations VALUES ('runs', '9999_later')")
    back_up(home, tmp_path / "newer")
    assert rule_of(restore, tmp_path / "newer", tmp_path / "new") == "newer_backup"


def test_only_the_homes_own_files_are_unpacked(saved, tmp_path):
    manifest = json.dumps({"format": 1, "files": ["pilot.sqlite3", "../outside"]})
    restore(repacked(saved, {"pilot-backup.json": manifest, "../outside": "x"}), tmp_path / "new")
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["pilot.sqlite3"]
    assert not (tmp_path / "outside").exists()
