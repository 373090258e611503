"""A start that cannot work says why in one line, and never repeats a setting's value."""

import socket
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from pilot.config.cli import main
from pilot.config.options import Options, read_options
from pilot.core.errors import RefusedError
from pilot.upkeep.checks import advice, check_settings
from tests.support.site import POSTGRES_URL, free_port


def only_line(done):
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert "hunter2" not in line
    return line


def serve(site, **env):
    return only_line(site.command("serve", "--port", free_port(), **env))


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("PILOT_DATABASE_URL", "mysql://hunter2", "must begin with postgresql://"),
        ("PILOT_BEHIND_TLS_PROXY", "hunter2", "must be true or false"),
        ("PILOT_WEB_PROCESSES", "hunter2", "must be a whole number"),
        ("PILOT_RETENTION_DAYS", "0", "greater than 0"),
        ("PILOT_RETENTION_DAYS", "30d", "must be a number"),
        ("PILOT_ALLOWED_HOSTS", "https://hunter2.test", "no scheme or port"),
        ("PILOT_ALLOWED_HOSTS", "hunter2.test:8000", "no scheme or port"),
        ("PILOT_TRUSTED_PROXIES", "hunter2.test", "not host names"),
        ("PILOT_TRUSTED_PROXIES", "0.0.0.0/0", "every address"),
        ("PILOT_PROXY_USER_HEADER", "hunter2", "needs PILOT_TRUSTED_PROXIES"),
        ("PILOT_PROXY_NEW_USER_ROLE", "admin", "'viewer'"),
        ("PILOT_CONNECTIONS", "{hunter2", "JSON"),
        ("PILOT_DURABLE_CONCURRENCY", "0", "greater than or equal to 1"),
        ("PILOT_WEBHOOK_URL", "hunter2", "http"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix(monkeypatch, name, value, fix):
    monkeypatch.setenv(name, value)
    with pytest.raises(RefusedError) as refusal:
        check_settings()
    [problem] = refusal.value.problems
    assert problem.field == name and fix in problem.message and "hunter2" not in problem.message


@pytest.mark.parametrize("name", ["PILOT_LOG_LEVEL", "PILOT_CONNECTIONS", "PILOT_WEBHOOK_URL"])
def test_serve_does_not_start_on_a_wrong_setting(site, name):
    assert name in serve(site, **{name: "hunter2"})


def test_a_misspelt_setting_is_pointed_out(monkeypatch):
    monkeypatch.setenv("PILOT_RETENTON_DAYS", "30")
    assert advice() == ["PILOT_RETENTON_DAYS is not a setting; did you mean PILOT_RETENTION_DAYS?"]


def test_doubtful_proxy_settings_are_pointed_out(monkeypatch, settings):
    assert "unencrypted" in advice(is_exposed=True)[0]
    monkeypatch.setenv("PILOT_TRUSTED_PROXIES", "127.0.0.1")
    monkeypatch.setenv("PILOT_PROXY_USER_HEADER", "X-User")
    settings.PILOT = read_options(Options)
    assert advice() == []  # `X_User` is dropped, so a hyphen is safe


def test_a_busy_port_is_refused(capsys):
    # With port sharing on, as the web server's own socket has it.
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as busy:
        port = busy.getsockname()[1]
        assert main(["serve", "--port", str(port)]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert f"port {port} is in use" in line and "--port" in line


def test_a_home_that_cannot_be_made_is_named(blank_site):
    blank_site.home.write_text("a file")
    assert "PILOT_HOME: cannot be used" in serve(blank_site)


def test_an_unreachable_database_is_named(blank_site):
    with socket.socket() as silent:  # bound and not listening, so nothing else can be there
        silent.bind(("127.0.0.1", 0))
        url = f"postgresql://pilot:hunter2@127.0.0.1:{silent.getsockname()[1]}/pilot"
        assert "PostgreSQL cannot be reached" in serve(blank_site, PILOT_DATABASE_URL=url)


@pytest.mark.skipif(not POSTGRES_URL, reason="needs PostgreSQL")
def test_a_database_that_was_never_created_is_named(blank_site):
    url = urlsplit(POSTGRES_URL)._replace(path="/hunter2").geturl()
    assert "createdb" in serve(blank_site, PILOT_DATABASE_URL=url)


@pytest.mark.skipif(bool(POSTGRES_URL), reason="is about the SQLite file")
def test_a_damaged_or_newer_database_is_named(site):
    with closing(sqlite3.connect(site.home / "pilot.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('runs', '9999', '2030-01-01')")
    assert "newer pilot" in serve(site)
    (site.home / "pilot.sqlite3").write_text("hunter2" * 1000)
    assert "pilot restore" in serve(site)
