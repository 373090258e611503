import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from pilot.audit import services as audit
from pilot.audit import verification
from pilot.audit.models import AuditEntry, AuditHead
from pilot.audit.selectors import audit_head
from pilot.audit.verification import ChainHead, verify
from pilot.config.home import DATABASE_FILE
from pilot.core.actor import LOCAL
from pilot.storage.transactions import write_transaction

CHANGED = "entry {} does not match its hash: it, or the hash before it, was changed"


def append(count):
    with write_transaction():
        for n in range(count):
            audit.record(LOCAL, "rule.add", f"rule:{n}", project="shop", reason="Noise")


@pytest.fixture
def entries(db, monkeypatch):
    monkeypatch.setattr(verification, "_BATCH", 2)
    append(5)
    assert verify() == (ChainHead(5, audit_head().sha256), [])
    return AuditEntry.objects


def test_an_empty_log_is_whole(db):
    head, breaks = verify()
    assert (head.count, breaks, verify(head)[1]) == (0, [], [])


@pytest.mark.parametrize("place", [1, 5])
@pytest.mark.parametrize(
    "column", [field.name for field in AuditEntry._meta.fields if field.name not in ("id", "sha256")]
)
def test_an_edit_to_any_column_is_found(entries, column, place):
    entries.filter(pk=place).update(**{column: "7"})
    assert verify()[1] == [CHANGED.format(place)]


@pytest.mark.parametrize(("place", "found"), [(3, CHANGED.format(4)), (5, "the head does not hold")])
def test_an_edit_with_a_fresh_hash_is_found_by_what_follows(entries, place, found):
    entry = entries.get(pk=place)
    entry.actor = "reviewer"
    entry.sha256 = audit.entry_hash(entry, entries.get(pk=place - 1).sha256)
    entry.save()
    [only] = verify()[1]
    assert only.startswith(found)


@pytest.mark.parametrize(
    ("removed", "found"),
    [([1], "entry 1 is"), ([2, 3], "entries 2 to 3 are"), ([5], "entry 5 is"), ([1, 2, 3, 4, 5], "entries 1 to 5 are")],
)
def test_removed_entries_are_found_also_at_the_end_and_after_more_are_written(entries, removed, found):
    entries.filter(pk__in=removed).delete()
    assert verify()[1] == [f"{found} missing"]
    append(1)
    assert verify()[1] == [f"{found} missing"]


@pytest.mark.parametrize("place", [0, 6])
def test_an_entry_outside_the_chain_is_found(entries, place):
    entry = entries.get(pk=1)
    entry.pk = place
    entry.save()
    assert len(verify()[1]) == 1


def test_a_removed_head_is_found(entries):
    AuditHead.objects.all().delete()
    assert verify()[1] == ["the head counts 0 entries, but there is an entry 5"]


def test_a_chain_that_was_cut_and_given_a_new_head_is_found_by_an_earlier_head(entries):
    earlier, _ = verify()
    append(1)
    assert verify(earlier)[1] == []
    entries.filter(pk__gt=3).delete()
    AuditHead.objects.update(count=3, sha256=entries.get(pk=3).sha256)
    append(3)
    assert verify()[1] == []
    assert verify(earlier)[1] == ["the chain does not pass through the given head at entry 5"]


WRITER = """
import pathlib, time, os
from concurrent.futures import ThreadPoolExecutor
from pilot.config.boot import boot
boot()
from pilot.audit import services as audit
from pilot.core.actor import LOCAL
from pilot.audit.verification import verify
from pilot.storage.transactions import write_transaction

pathlib.Path(f"ready-{os.getpid()}").touch()
while len(list(pathlib.Path().glob("ready-*"))) < 2:
    time.sleep(0.01)

def write(n):
    with write_transaction():
        audit.record(LOCAL, "rule.add", f"rule:{n}")
    assert n % 5 or verify()[1] == []

with ThreadPoolExecutor(4) as threads:
    list(threads.map(write, range(40)))
"""


def execute(site, sql):
    url = site.env.get("PILOT_DATABASE_URL")
    with closing(psycopg.connect(url) if url else sqlite3.connect(site.home / DATABASE_FILE)) as connection:
        connection.execute(sql)
        connection.commit()


def test_concurrent_processes_keep_one_chain_and_the_command_finds_its_last_entry_gone(site):
    execute(site, "DELETE FROM access_auditentry")
    execute(site, "DELETE FROM access_audithead")  # so that the writers also race to begin the chain
    program = site.folder / "writer.py"
    program.write_text(WRITER)
    with ThreadPoolExecutor(2) as processes:
        ends = list(processes.map(lambda _: site.python(program, "-P"), range(2)))
    assert [(end.returncode, end.stderr) for end in ends] == [(0, "")] * 2

    whole = site.command("audit", "verify")
    assert (whole.returncode, whole.stdout.splitlines()[0]) == (0, "The audit log is whole: 80 entries.")
    execute(site, "DELETE FROM access_auditentry WHERE id = 80")
    broken = site.command("audit", "verify", "--head", whole.stdout.split()[-1])
    assert (broken.returncode, "entry 80 is missing" in broken.stdout) == (1, True)
    assert site.command("audit", "verify", "--head", "80").returncode == 2
