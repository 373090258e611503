"""Writes the client's warnings to a command's standard error, where cron will mail them."""

import logging
import os
import sys
from contextlib import suppress

from pilot.client.stats import LEFT_IN_SPOOL, SERVER_DOWN, logger

_STDERR = 2


def say(message: str) -> None:
    """Unbuffered, so that a closed or full stream can neither raise nor change the exit code."""
    with suppress(OSError):
        if sys.__stderr__:
            os.write(_STDERR, f"{message}\n".encode(errors="replace"))


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "topic", "") not in (SERVER_DOWN, LEFT_IN_SPOOL) or os.isatty(_STDERR):
            say(record.getMessage())


def show_warnings() -> None:
    """An outage loses nothing, so only a person at a terminal is told of it."""
    logger.addHandler(_Notices())
