"""Runs the web server and the worker as children, restarts one that dies, and ends them together."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence

from pilot.core.backoff import Backoff

logger = logging.getLogger(__name__)

_PARENT_VARIABLE = "PILOT_SUPERVISOR_PID"
_STOP_SECONDS = 7
_STEADY_SECONDS = 30
_BACKOFF = Backoff(first_seconds=0.5, longest_seconds=8)


def stop_requested() -> threading.Event:
    """An event that SIGTERM, Ctrl-C or a closed terminal sets."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN or number is signal.SIGTERM:  # nohup keeps its meaning
            signal.signal(number, lambda *_: stop.set())
    return stop


def stop_with_parent() -> None:
    """In a supervised process: asks it to stop if the supervisor goes away without a chance to say so."""
    if parent := os.environ.pop(_PARENT_VARIABLE, None):
        stop_with(int(parent))


def stop_with(parent: int | None) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_STOP_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)  # nobody else is left to end a process that hangs as it stops

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()


class _Child:
    """A child that keeps dying, as a worker does while the database is away, is restarted after longer pauses."""

    def __init__(self, name: str, arguments: Sequence[str]) -> None:
        self._name = name
        # -P: a folder named `pilot` in the working directory must not stand in for the installed package.
        self._command = [sys.executable, "-P", *arguments]
        self._early_deaths = 0
        self._start()

    def _start(self) -> None:
        environment = {**os.environ, _PARENT_VARIABLE: str(os.getpid())}
        self.process = subprocess.Popen(self._command, env=environment, stdin=subprocess.DEVNULL)
        self._started = time.monotonic()
        self._restart_at: float | None = None

    def keep_running(self) -> None:
        if self.process.poll() is None:
            return
        now = time.monotonic()
        if self._restart_at is None:
            was_steady = now - self._started > _STEADY_SECONDS
            pause = 0 if was_steady else _BACKOFF.pause(self._early_deaths)
            self._early_deaths = 0 if was_steady else self._early_deaths + 1
            self._restart_at = now + pause
            facts = {"child": self._name, "exit": self.process.returncode, "pause_seconds": pause}
            logger.error("restarting a child", extra={"facts": facts})
        elif now >= self._restart_at:
            self._start()


def supervise(children: Mapping[str, Sequence[str]]) -> None:
    """`children` maps a name to arguments for Python. They stay in this process's group."""
    stop = stop_requested()
    running: list[_Child] = []
    try:
        for name, arguments in children.items():
            running.append(_Child(name, arguments))
        while not stop.wait(0.2):
            for child in running:
                child.keep_running()
    finally:
        _end([child.process for child in running])


def _end(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for process in processes:
        try:
            process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
