"""Installs a real engine in an environment of its own, and runs its processes on loopback."""

import hashlib
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

PIPELINES = Path(__file__).parent
_INSTALLS = PIPELINES.parents[2] / ".venv" / "engines"


def installed(name, *requirements):
    """The folder of its programs. PILOT_TEST_ENGINE_HOMES names a folder that has an environment for each name."""
    if homes := os.environ.get("PILOT_TEST_ENGINE_HOMES"):
        return Path(homes, name, "bin")
    home = _INSTALLS / name
    done = home / hashlib.sha256(repr(requirements).encode()).hexdigest()[:12]
    if not done.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", *requirements], check=True)
        done.touch()
    return home / "bin"


class Processes:
    """Those of one engine, which work in `folder`, and end with the `with` block."""

    def __init__(self, programs, folder, **environment):
        self.programs, self.folder, self._started = Path(programs), folder, []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = str(free.getsockname()[1])
        own = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(PIPELINES), "DO_NOT_TRACK": "1"}
        self.environment = {**os.environ, **own, **environment}

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        for process in self._started:
            self.stop(process)

    def start(self, program, *words):
        with (self.folder / "engine.log").open("ab") as log:
            options = {"env": self.environment, "cwd": self.folder, "stdout": log, "stderr": log}
            self._started.append(subprocess.Popen([self.programs / program, *words], start_new_session=True, **options))
        return self._started[-1]

    def run(self, program, *words):
        assert self.start(program, *words).wait(600) == 0, self._log()

    def stop(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(15)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def wait_until(self, holds, seconds=600):
        """An engine that is still starting refuses connections, or answers with errors."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(Exception):
                if holds():
                    return
            time.sleep(1)
        raise AssertionError(self._log())

    def _log(self):
        return (self.folder / "engine.log").read_text(errors="replace")[-3000:]
