"""Runs a command as if it had been started directly: with this process's streams, signals, environment and end."""

import errno
import os
import resource
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

_FORWARDED = (
    signal.SIGTERM,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGHUP,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
)
_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_ASKING_TO_STOP = (signal.SIGTERM, signal.SIGINT)
_STOPPING = (*_ASKING_TO_STOP, signal.SIGQUIT, signal.SIGHUP, signal.SIGKILL)
_STDOUT = 1
_CHUNK_BYTES = 64 * 1024
_LOOK_SECONDS = 0.1
_LATE_OUTPUT_SECONDS = 1


class Command:
    """`exit_code` is negative for a death by that signal, as in `subprocess`."""

    def __init__(self, words: Sequence[str]) -> None:
        self.exit_code = 0
        self.start_fault = ""
        self.has_lost_output = False
        self._words = list(words)
        self._process: subprocess.Popen[bytes] | None = None
        self._signals: list[int] = []

    @property
    def was_stopped(self) -> bool:
        """Also if it caught the signal, and left with 0."""
        return -self.exit_code in _STOPPING or any(number in _ASKING_TO_STOP for number in self._signals)

    def run(self, variables: Mapping[str, str], on_output: Callable[[bytes], None] | None = None) -> None:
        """The handlers stay afterwards: a signal that comes too late for the command must not change its exit code."""
        for number in _FORWARDED:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup, which the command inherits
                signal.signal(number, self._forward)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # while it is ignored, every exit code reads as 0
        try:
            process = self._start({**_environment(), **variables}, subprocess.PIPE if on_output else None)
        except OSError as fault:
            self.exit_code, self.start_fault = 127 if fault.errno == errno.ENOENT else 126, str(fault.strerror)
            return
        self._process, early = process, list(self._signals)
        for early_number in early:
            process.send_signal(early_number)
        if process.stdout and on_output:
            with process.stdout:
                self._pass_on(process, process.stdout, on_output)
        self.exit_code = process.wait()

    def end_alike(self) -> int:
        """Dies by the command's signal, if it died by one. A shell and a supervisor tell that from an exit code."""
        if self.exit_code >= 0:
            return self.exit_code
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # or ours would take the place of its core dump
        with suppress(OSError):
            signal.signal(-self.exit_code, signal.SIG_DFL)
        signal.raise_signal(-self.exit_code)
        return 128 - self.exit_code

    def _start(self, environment: Mapping[str, str], stdout: int | None) -> "subprocess.Popen[bytes]":
        try:
            return subprocess.Popen(self._words, env=environment, stdout=stdout, close_fds=False)
        except OSError as fault:
            if fault.errno != errno.ENOEXEC:
                raise
        # A script with no `#!` line, which cron's shell would have run itself.
        in_a_shell = ["/bin/sh", "-c", 'exec "$@"', "sh", *self._words]
        return subprocess.Popen(in_a_shell, env=environment, stdout=stdout, close_fds=False)

    def _forward(self, number: int, frame: object) -> None:
        self._signals.append(number)
        # A terminal signals all of its foreground group, and a second Ctrl-C means "at once" to many programs.
        if self._process and not (number in _FROM_KEYBOARD and _is_in_foreground()):
            with suppress(OSError):
                self._process.send_signal(number)

    def _pass_on(self, process: "subprocess.Popen[bytes]", pipe: IO[bytes], on_output: Callable[[bytes], None]) -> None:
        late_seconds = 0.0
        while late_seconds < _LATE_OUTPUT_SECONDS:
            has_ended, began = process.poll() is not None, time.monotonic()
            is_ready = select.select([pipe], [], [], _LOOK_SECONDS)[0]
            late_seconds += has_ended * max(time.monotonic() - began, _LOOK_SECONDS / 10)
            if not is_ready:
                continue
            if not (chunk := os.read(pipe.fileno(), _CHUNK_BYTES)):
                return
            on_output(chunk)
            try:
                _write_all(chunk)
            except OSError:
                self.has_lost_output = True
                return  # the pipe closes, so the command learns it as it would have
        # What the command left in the background keeps its output, and holds nobody up.
        with suppress(OSError):
            subprocess.Popen(["cat"], stdin=pipe, stderr=subprocess.DEVNULL)


def _write_all(data: bytes) -> None:
    while data:
        try:
            data = data[os.write(_STDOUT, data) :]
        except BlockingIOError:
            select.select([], [_STDOUT], [])


def _is_in_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _environment() -> dict[str, str]:
    """Under cron's C locale, Python sets LC_CTYPE for itself, which would change what `wc`, `grep` and `sed` do."""
    environment = dict(os.environ)
    with suppress(OSError):
        given = dict(
            os.fsdecode(pair).partition("=")[::2] for pair in Path("/proc/self/environ").read_bytes().split(b"\0")
        )
        environment.pop("LC_CTYPE", None)
        if "LC_CTYPE" in given:
            environment["LC_CTYPE"] = given["LC_CTYPE"]
    return environment
