"""Calls that are bounded in size, time and tries."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pilot.core.backoff import Backoff
from pilot.outgoing.clients import HttpClient
from pilot.outgoing.deadline import within
from pilot.outgoing.faults import CallFault, NoAnswerError, fault_of_status, safe_errors

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    retry_after_seconds: int
    body: bytes

    @property
    def fault(self) -> CallFault | None:
        return None if self.status // 100 == 2 else fault_of_status(self.status)


def exchange(
    client: HttpClient,
    method: str,
    route: str,
    *,
    max_bytes: int | None,
    headers: Mapping[str, str] | None = None,
    **request: Any,
) -> Answer:
    """One request and its answer within the client's time limit, or NoAnswerError.

    Only the body of a success is read, and none if `max_bytes` is None. `request` takes httpx's `params`, `json` and
    `content`.
    """
    deadline = time.monotonic() + client.limit_seconds
    headers = {**(headers or {}), "Accept-Encoding": "identity"}  # a size limit means nothing for a compressed body

    def call() -> Answer:
        with client.stream(method, route, headers=headers, **request) as response:
            body = bytearray()
            if response.is_success and max_bytes is not None:
                for chunk in response.iter_raw():
                    body += chunk
                    if len(body) > max_bytes:
                        raise NoAnswerError(CallFault.TOO_LARGE)
                    if time.monotonic() > deadline:  # nobody waits for the rest
                        raise TimeoutError
            asked = response.headers.get("Retry-After", "")
            return Answer(response.status_code, int(asked[:9]) if asked.isdecimal() else 0, bytes(body))

    with safe_errors():
        return within(client.limit_seconds, call)


def fetch(client: HttpClient, method: str, route: str, *, max_bytes: int, **request: Any) -> bytes | CallFault:
    """The body of a success, or why there is none."""
    try:
        answer = exchange(client, method, route, max_bytes=max_bytes, **request)
    except NoAnswerError as error:
        return error.fault
    return answer.fault or answer.body


def with_retries(
    call: Callable[[], T],
    *,
    again_if: Callable[[T], bool],
    retries: int,
    backoff: Backoff,
    asked: Callable[[T], float] = lambda answer: 0,
) -> T:
    """The first answer that needs no retry, or else the last. `asked` reads an answer's Retry-After."""
    for failures in range(retries):
        if not again_if(answer := call()):
            return answer
        time.sleep(backoff.pause(failures, asked=asked(answer)))
    return call()
