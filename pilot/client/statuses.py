"""Turns the way that a block of code ended into a status. An exception's text is never read."""

import asyncio
import concurrent.futures
import subprocess
import time

COMPLETED, FAILED, TIMEOUT, CANCELLED = "completed", "failed", "timeout", "cancelled"

_CANCELLATIONS = (asyncio.CancelledError, concurrent.futures.CancelledError, KeyboardInterrupt, GeneratorExit)


def status_after(fault: BaseException | None) -> str:
    if fault is None or (isinstance(fault, SystemExit) and fault.code in (None, 0)):
        return COMPLETED
    if isinstance(fault, TimeoutError | subprocess.TimeoutExpired):
        return TIMEOUT
    return CANCELLED if isinstance(fault, _CANCELLATIONS) else FAILED


def milliseconds_since(began: float) -> float:
    """`began` is a reading of `time.perf_counter`."""
    return round((time.perf_counter() - began) * 1000, 3)
