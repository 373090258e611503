"""Turns the way that a block of code ended into a status. An exception's text is never read."""

import asyncio
import concurrent.futures
import subprocess
import time
import traceback
from itertools import pairwise

COMPLETED, FAILED, TIMEOUT, CANCELLED = "completed", "failed", "timeout", "cancelled"

_CANCELLATIONS = (asyncio.CancelledError, concurrent.futures.CancelledError, KeyboardInterrupt, GeneratorExit)


def status_after(fault: BaseException | None) -> str:
    if isinstance(fault, SystemExit) and _is_from_signal_handler(fault):
        return CANCELLED
    if fault is None or (isinstance(fault, SystemExit) and fault.code in (None, 0)):
        return COMPLETED
    if isinstance(fault, TimeoutError | subprocess.TimeoutExpired):
        return TIMEOUT
    return CANCELLED if isinstance(fault, _CANCELLATIONS) else FAILED


def _is_from_signal_handler(fault: BaseException) -> bool:
    """A handler is called with the frame that it interrupts, even one that has since put another in its place."""
    frames = [frame for frame, _ in traceback.walk_tb(fault.__traceback__)]
    for interrupted, called in pairwise(frames):
        for value in list(called.f_locals.values()):
            if value is interrupted or (type(value) is tuple and value and value[-1] is interrupted):
                return True
    return False


def milliseconds_since(began: float) -> float:
    """`began` is a reading of `time.perf_counter`."""
    return round((time.perf_counter() - began) * 1000, 3)
