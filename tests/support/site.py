"""An installation of its own, driven through real processes: a home, a database, commands and a server."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg

from tests.support.api import ApiCalls

POSTGRES_URL = os.environ.get("PILOT_TEST_DATABASE_URL", "")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(read, seconds=30):
    """The first true value of `read()`."""
    deadline = time.monotonic() + seconds
    while not (value := read()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return value


def _administer(sql):
    with psycopg.connect(POSTGRES_URL, autocommit=True) as connection:
        connection.execute(sql)


class Site(ApiCalls):
    """`copy_of` is a seeded site, which saves migrating. Change `env` before `start()` to set PILOT_* variables."""

    def __init__(self, folder, copy_of=None, *, postgres=bool(POSTGRES_URL)):
        self.folder, self.home, self.log = folder, folder / "home", folder / "server.log"
        self.env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of the many processes compiles pilot anew
        self.env |= {"PILOT_HOME": str(self.home), "PILOT_WEB_PROCESSES": "1"}
        self.url = f"http://127.0.0.1:{free_port()}"
        self.process = None
        self.tokens = dict(copy_of.tokens) if copy_of else {}
        self.database = f"pilot_site_{uuid.uuid4().hex[:12]}" if postgres else None
        self._http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        if copy_of:
            shutil.copytree(copy_of.home, self.home)
        if self.database:
            _administer(f"CREATE DATABASE {self.database}" + (f" TEMPLATE {copy_of.database}" if copy_of else ""))
            self.env["PILOT_DATABASE_URL"] = urlsplit(POSTGRES_URL)._replace(path=f"/{self.database}").geturl()

    def seed(self):
        done = self.python(Path(__file__).with_name("seed.py"), "-P")
        assert done.returncode == 0, done.stderr
        self.tokens = json.loads(done.stdout)

    def python(self, program, *flags):
        return self._run([sys.executable, *flags, program])

    def command(self, *arguments, **env):
        """Runs `pilot ARGUMENTS` to its end."""
        return self._run([sys.executable, "-m", "pilot", *arguments], **env)

    def _run(self, words, **env):
        words = [str(word) for word in words]
        return subprocess.run(words, env=self.env | env, cwd=self.folder, capture_output=True, text=True, timeout=120)

    def spawn(self, *arguments):
        """Starts `pilot ARGUMENTS` in a process group of its own, writing to the log. The caller ends it."""
        with self.log.open("ab") as log:
            words = [sys.executable, "-m", "pilot", *arguments]
            return subprocess.Popen(
                words, env=self.env, cwd=self.folder, stdout=log, stderr=log, start_new_session=True
            )

    def start(self, command="serve"):
        self.process = self.spawn(command, "--port", str(urlsplit(self.url).port))
        wait_for(self._is_up, seconds=120)
        return self

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with contextlib.suppress(httpx.TransportError):
            return self._http.get("/healthz").is_success

    def stop(self, how=signal.SIGTERM):
        """Signals the server's whole process group."""
        process, self.process = self.process, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, how)
            process.wait(20)

    def remove(self):
        self.stop(signal.SIGKILL)
        self._http.close()
        if self.database:
            _administer(f"DROP DATABASE {self.database} WITH (FORCE)")

    def token(self, role):
        if role not in self.tokens:
            self.tokens[role] = self.command("token", "create", f"{role}-bot", "--role", role).stdout.strip()
        return self.tokens[role]

    def _request(self, method, address, content, content_type, headers):
        return self._http.request(method, address, content=content, headers={**headers, "Content-Type": content_type})

    def places_holding(self, text):
        """The files of the home, the log, and the PostgreSQL tables in which `text` appears."""
        found = []
        for file in [self.log, *self.home.rglob("*")]:
            with contextlib.suppress(FileNotFoundError, IsADirectoryError):
                if text.encode() in file.read_bytes():
                    found.append(file.name)
        if self.database:
            with psycopg.connect(self.env["PILOT_DATABASE_URL"]) as connection:
                tables = connection.execute("SELECT relid::regclass::text FROM pg_stat_user_tables").fetchall()
                for (table,) in tables:
                    if connection.execute(f"SELECT 1 FROM {table} t WHERE strpos(t::text, %s) > 0", [text]).fetchone():
                        found.append(table)
        return found
