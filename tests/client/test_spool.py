import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from pilot.client import Client, Stats
from pilot.config.cli import main

NOT_ALLOWED = {"index": 0, "field": "run.project_id", "rule": "project_not_allowed", "message": "is not allowed"}


def leave(url, token="a-token", count=1, **options):
    """What a job leaves behind that has no time to send it."""
    with Client(url, token, exit_timeout=0, **options) as client:
        for number in range(count):
            run = {"project_id": "shop", "automation_id": "invoices", "run_id": f"r{number}"}
            client.record_observation({"run": run, "status": "completed", "safe_summary": "in /srv/zq-app/out"})
    return client.stats()


@pytest.fixture
def flush(monkeypatch, capsys):
    def run(url, token="a-token"):
        monkeypatch.setenv("PILOT_URL", url)
        monkeypatch.setenv("PILOT_TOKEN", token)
        return main(["flush"]), capsys.readouterr().out.strip()

    return run


def test_the_spool_is_its_owners_alone_and_holds_only_what_passed_the_screen(spool, down_url):
    assert leave(down_url).queued == 1
    [file] = spool.iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (spool, file)] == [0o700, 0o600]
    assert b"zq-app" not in file.read_bytes()
    assert "a-token" not in file.name + file.read_text()


def test_flush_keeps_what_it_cannot_send_and_sends_it_once_it_can(spool, stand_in, down_url, flush):
    leave(down_url, count=3)
    (spool / "notes.txt").write_text("not pilot's")
    assert flush(down_url) == (2, "0 sent, 0 dropped, 3 waiting")
    assert flush(stand_in.url) == (0, "3 sent, 0 dropped, 0 waiting")
    assert flush(stand_in.url) == (0, "0 sent, 0 dropped, 0 waiting")
    assert [file.name for file in spool.iterdir()] == ["notes.txt"]
    assert flush("") == (2, "")


def test_another_servers_records_stay_where_they_are(stand_in, down_url, flush):
    leave(down_url, "its-token")
    code, said = flush(stand_in.url)
    assert (code, stand_in.requests) == (0, [])
    assert "1 more were made with another address and token" in said


def test_a_token_for_other_projects_leaves_the_records_to_one_that_may_send_them(stand_in, flush):
    stand_in.script = [(401, {})] * 100
    leave(stand_in.url, "revoked")
    stand_in.script = [(400, {"accepted": 0, "duplicates": 0, "errors": [NOT_ALLOWED]})]
    assert flush(stand_in.url, "narrow") == (2, "0 sent, 0 dropped, 1 waiting")
    assert flush(stand_in.url, "new") == (0, "1 sent, 0 dropped, 0 waiting")


def test_a_file_that_was_cut_short_costs_only_its_last_record(spool, stand_in, down_url, flush):
    leave(down_url, count=3)
    file = max(spool.iterdir())
    file.write_bytes(file.read_bytes()[:-9])
    assert flush(stand_in.url) == (1, "2 sent, 1 dropped, 0 waiting")


def test_the_spool_is_bounded_and_what_it_cannot_hold_is_counted(spool, down_url):
    stats = leave(down_url, count=500, max_spool_bytes=20_000, max_queue_bytes=0)
    assert 10_000 < sum(file.stat().st_size for file in spool.iterdir()) <= 20_000
    assert stats.queued + stats.dropped["queue_full"] == 500


def test_a_full_spool_makes_room_from_what_has_waited_for_a_month(spool, down_url):
    leave(down_url, "forgotten")
    [file] = spool.iterdir()
    file.rename(spool / ("0" * 20 + file.name[20:]))
    stats = leave(down_url, max_spool_bytes=4096)
    assert (stats.queued, stats.dropped) == (1, {"expired": 1})


def test_clients_that_write_and_send_on_one_spool_lose_nothing_and_repeat_nothing(stand_in):
    def work(name):
        with Client(stand_in.url, "a-token", project_id="shop", exit_timeout=30) as client:
            for number in range(100):
                with client.run(name, number):
                    client.flush(0)
        return client.stats()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, "abc")) == [Stats(600, 0, {})] * 3
    assert sorted(o["status"] for o in stand_in.records()) == ["completed"] * 300 + ["running"] * 300
