"""Why a call failed, in safe words. An error's own text may hold an address, a token or the other side's words."""

import ssl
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
    """`cause` is one safe word: the fault, `untrusted_certificate`, or the error's type, such as ConnectError."""

    def __init__(self, fault: CallFault, cause: str = "") -> None:
        self.fault, self.cause = fault, cause or fault.value
        super().__init__(self.cause)


@contextmanager
def safe_errors() -> Iterator[None]:
    """Turns what a client raises into a NoAnswerError."""
    try:
        yield
    except (httpx.TimeoutException, TimeoutError):
        raise NoAnswerError(CallFault.TIMEOUT) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = "untrusted_certificate" if _is_untrusted(error) else type(error).__name__
        raise NoAnswerError(CallFault.UNAVAILABLE, cause) from None


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
