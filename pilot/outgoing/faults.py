"""Why a call failed, in safe words. An error's own text may hold an address, a token or the other side's words."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

import httpx


class CallFault(StrEnum):
    UNAVAILABLE = "unavailable"
    TIMEOUT = "timeout"
    UNAUTHORIZED = "unauthorized"
    NOT_FOUND = "not_found"
    REFUSED = "refused"
    REDIRECTED = "redirected"
    TOO_LARGE = "too_large"
    NOT_OFFERED = "not_offered"
    RAISED = "raised"


WORTH_A_RETRY = (CallFault.UNAVAILABLE, CallFault.TIMEOUT)

_BY_STATUS = {
    **dict.fromkeys((401, 403), CallFault.UNAUTHORIZED),
    404: CallFault.NOT_FOUND,
    **dict.fromkeys((408, 504), CallFault.TIMEOUT),
    **dict.fromkeys((429, 502, 503), CallFault.UNAVAILABLE),
    501: CallFault.NOT_OFFERED,
}
_BY_CLASS = {3: CallFault.REDIRECTED, 4: CallFault.REFUSED}


def fault_of_status(status: int) -> CallFault:
    """For a status that is no success."""
    return _BY_STATUS.get(status) or _BY_CLASS.get(status // 100, CallFault.RAISED)


class NoAnswerError(Exception):
    """`cause` is the name of the error's type, such as ConnectError."""

    def __init__(self, fault: CallFault, cause: str) -> None:
        super().__init__(cause)
        self.fault, self.cause = fault, cause


@contextmanager
def safe_errors() -> Iterator[None]:
    """Turns what a client raises into a NoAnswerError."""
    try:
        yield
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        fault = CallFault.TIMEOUT if isinstance(error, httpx.TimeoutException) else CallFault.UNAVAILABLE
        raise NoAnswerError(fault, type(error).__name__) from None
