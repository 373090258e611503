"""Calls that are bounded in size, time and tries."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx

from pilot.core.backoff import Backoff
from pilot.outgoing.faults import CallFault, NoAnswerError, fault_of_status, safe_errors

T = TypeVar("T")


def fetch(
    client: httpx.Client, method: str, route: str, *, max_bytes: int, max_seconds: float, **request: Any
) -> bytes | CallFault:
    """The body of a success; that of an error is never read. `request` takes httpx's `params`, `json` and `content`."""
    deadline = time.monotonic() + max_seconds
    headers = {"Accept-Encoding": "identity"}  # a size limit means nothing for a compressed body
    try:
        with safe_errors(), client.stream(method, route, headers=headers, **request) as response:
            if not response.is_success:
                return fault_of_status(response.status_code)
            body = bytearray()
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > max_bytes:
                    return CallFault.TOO_LARGE
                if time.monotonic() > deadline:  # httpx's own time-out starts anew with every byte
                    return CallFault.TIMEOUT
            return bytes(body)
    except NoAnswerError as error:
        return error.fault


def with_retries(call: Callable[[], T], *, again_if: Callable[[T], bool], retries: int, backoff: Backoff) -> T:
    """The first answer that needs no retry, or else the last."""
    for failures in range(retries):
        if not again_if(answer := call()):
            return answer
        time.sleep(backoff.pause(failures))
    return call()
