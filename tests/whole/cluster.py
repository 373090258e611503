"""A PostgreSQL cluster that one test owns, so that it may stop it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

from tests.support.site import free_port

# Debian keeps the server's programs off PATH.
_SEARCHED = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
PG_CTL = shutil.which("pg_ctl", path=_SEARCHED)


class Cluster:
    def __init__(self):
        self.folder, self._port = Path(tempfile.mkdtemp(prefix="pilot-cluster-")), free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # the server does not run as root
        if self._user:
            shutil.chown(self.folder, self._user)
        self.run("initdb", "-D", "data", "--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8")

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self._port}/{database}"

    def socket_url(self):
        return f"postgresql://postgres@{quote(str(self.folder), safe='')}:{self._port}/postgres"

    def run(self, program, *arguments, check=True):
        words = [Path(PG_CTL).resolve().with_name(program), *arguments]
        done = subprocess.run(words, cwd=self.folder, user=self._user, capture_output=True, text=True, timeout=60)
        assert not check or done.returncode == 0, done.stderr

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories={self.folder} -c fsync=off"
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self, check=True):
        self.run("pg_ctl", "stop", "-D", "data", "--mode=immediate", check=check)

    def remove(self):
        self.stop(check=False)
        shutil.rmtree(self.folder)
