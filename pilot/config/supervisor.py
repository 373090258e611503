"""Runs the web server and the worker as children, restarts one that dies, and ends them together."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence

logger = logging.getLogger(__name__)

_PARENT_VARIABLE = "PILOT_SUPERVISOR_PID"
_STOP_SECONDS = 7
_RESTART_PAUSE_SECONDS = 2


def stop_requested() -> threading.Event:
    """An event that SIGTERM, Ctrl-C or a closed terminal sets."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN or number is signal.SIGTERM:  # nohup keeps its meaning
            signal.signal(number, lambda *_: stop.set())
    return stop


def stop_with_parent() -> None:
    """In a supervised process: asks it to stop if the supervisor goes away without a chance to say so."""
    if not (parent := os.environ.pop(_PARENT_VARIABLE, None)):
        return

    def watch() -> None:
        while os.getppid() == int(parent):
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()


def supervise(children: Mapping[str, Sequence[str]]) -> None:
    """`children` maps a name to arguments for Python. They stay in this process's group."""
    stop = stop_requested()
    environment = {**os.environ, _PARENT_VARIABLE: str(os.getpid())}

    def start(name: str) -> tuple[subprocess.Popen[bytes], float]:
        # -P: a folder named `pilot` in the working directory must not stand in for the installed package.
        command = [sys.executable, "-P", *children[name]]
        return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL), time.monotonic()

    running = {name: start(name) for name in children}
    try:
        while not stop.wait(0.2):
            for name, (process, started) in running.items():
                if process.poll() is not None and time.monotonic() - started > _RESTART_PAUSE_SECONDS:
                    logger.error("restarting a child", extra={"facts": {"child": name, "exit": process.returncode}})
                    running[name] = start(name)
    finally:
        _end([process for process, _ in running.values()])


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
