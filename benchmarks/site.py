"""One installation: a home, a database, and its servers on loopback."""

import contextlib
import http.client
import itertools
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import psycopg

from benchmarks.figures import confirm
from pilot.config.home import DATABASE_FILE

HOST = "127.0.0.1"
CHECKOUT = Path(__file__).parent.parent


class RequestFailedError(RuntimeError):
    pass


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(is_done: Callable[[], object], what: str, limit_seconds: float = 600) -> None:
    deadline = time.monotonic() + limit_seconds
    while not is_done():
        confirm(time.monotonic() < deadline, what)
        time.sleep(0.02)


def stop_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Site:
    def __init__(self, folder: Path, postgres: str, source: Path = CHECKOUT) -> None:
        self._source = source
        self.folder, self.home, self.keys_file = folder, folder / "home", folder / "keys.json"
        self.servers: dict[int, subprocess.Popen[bytes]] = {}  # by port
        self._postgres, self._database = postgres, f"pilot_bench_{folder.name}"
        self.database_url = postgres and urlsplit(postgres)._replace(path=f"/{self._database}").geturl()
        self.env = {name: value for name, value in os.environ.items() if not name.upper().startswith("PILOT_")} | {
            "PILOT_HOME": str(self.home),
            "PILOT_DATABASE_URL": self.database_url,
            "PYTHONPATH": str(source),
        }

    def create(self, copy_of: Self | None = None) -> None:
        if copy_of:
            shutil.copytree(copy_of.folder, self.folder)
        else:
            self.folder.mkdir(parents=True)
        template = f" TEMPLATE {copy_of._database} STRATEGY FILE_COPY" if copy_of else ""
        self._administer(f"CREATE DATABASE {self._database}{template}")
        os.sync()  # or the first commits would wait for the copy to reach the disk

    def remove(self) -> None:
        self.stop()
        self._administer(f"DROP DATABASE IF EXISTS {self._database} WITH (FORCE)")
        shutil.rmtree(self.folder, ignore_errors=True)

    def _administer(self, sql: str) -> None:
        if self._postgres:
            with psycopg.connect(self._postgres, autocommit=True) as connection:
                connection.execute(sql)

    def python(self, *arguments: str) -> str:
        """Runs Python to its end, and returns what it printed."""
        return subprocess.run(
            [sys.executable, *arguments], env=self.env, cwd=self._source, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def spawn(self, *arguments: str) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("ab") as log:
            words = [sys.executable, *arguments]
            return subprocess.Popen(
                words, env=self.env, cwd=self._source, stdout=log, stderr=log, start_new_session=True
            )

    def start(self, *, with_baselines: bool = True) -> Self:
        """`pilot serve`; on PostgreSQL, two of them. The baselines are a few more routes on the same server."""
        for _ in range(2 if self._postgres else 1):
            port = free_port()
            program = ("benchmarks.programs.server",) if with_baselines else ("pilot", "serve", "--port")
            self.servers[port] = self.spawn("-m", *program, str(port))
        self._ports = itertools.cycle(self.servers)
        wait_until(self._is_up, "the server would start", 120)
        return self

    def _is_up(self) -> bool:
        confirm(all(server.poll() is None for server in self.servers.values()), "the server would stay up")
        with contextlib.suppress(OSError, RequestFailedError):
            for _ in range(8):  # each of the web processes
                self.request("/healthz")
            return bool(self.value("SELECT COUNT(*) FROM jobs_worker WHERE NOT stopped") >= len(self.servers))
        return False

    def stop(self) -> None:
        while self.servers:
            stop_group(self.servers.popitem()[1])

    def stop_all_but_one(self) -> None:
        while len(self.servers) > 1:
            stop_group(self.servers.popitem()[1])
        self._ports = itertools.cycle(self.servers)

    def processes(self) -> list[int]:
        """Of the first `pilot serve`, from Linux's /proc."""
        group, found = next(iter(self.servers.values())).pid, []
        for pid in (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdecimal()):
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(pid) == group:
                    found.append(pid)
        return found

    def connect(self) -> http.client.HTTPConnection:
        """To each server in turn."""
        return http.client.HTTPConnection(HOST, next(self._ports), timeout=120)

    @cached_property
    def headers(self) -> dict[str, str]:
        keys = json.loads(self.keys_file.read_text())
        return {
            "Authorization": f"Bearer {keys['token']}",
            "Cookie": keys["cookie"],
            "Content-Type": "application/json",
        }

    def request(
        self, path: str, body: bytes | None = None, *, method: str = "", over: http.client.HTTPConnection | None = None
    ) -> bytes:
        """Over a new connection unless one is given, so that any of the web processes may answer."""
        with contextlib.nullcontext(over) if over else contextlib.closing(self.connect()) as connection:
            connection.request(method or ("POST" if body else "GET"), path, body, self.headers)
            response = connection.getresponse()
            content = response.read()
        if response.status >= 300:
            raise RequestFailedError(f"{path} answered {response.status}: {content[:300]!r}")
        return content

    def send(self, route: str, body: bytes, *, over: http.client.HTTPConnection | None = None) -> int:
        """Posts reports, all of which must be new and accepted. Returns how many."""
        answer = json.loads(self.request(f"/api/v1/{route}/", body, over=over))
        confirm(not answer["errors"] and not answer["duplicates"], f"every record would be accepted: {answer}"[:400])
        return int(answer["accepted"])

    @contextlib.contextmanager
    def database(self) -> Iterator[Any]:
        """The driver's own connection, as durable as pilot's."""
        connection: Any
        if self._postgres:
            connection = psycopg.connect(self.database_url)
        else:
            connection = sqlite3.connect(self.home / DATABASE_FILE, timeout=60)
            connection.executescript("PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
        with contextlib.closing(connection):
            yield connection

    def value(self, sql: str) -> Any:
        with self.database() as connection:
            return connection.execute(sql).fetchone()[0]

    def bytes_on_disk(self) -> int:
        if self._postgres:
            return int(self.value("SELECT pg_database_size(current_database())"))
        return int(self.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))
