"""Posts one batch, and says what became of it.

This uses urllib rather than httpx, which would write a line to the runner's log for every request.
"""

import encodings.idna  # noqa: F401 - sockets import it on first use, and a fork during an import can leave it locked
import http.client
import json
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pilot import __version__
from pilot.core.errors import Problem, RefusedError
from pilot.core.records.reports import IngestAnswer

# Results first: a process that is ending may have time for one request.
ROUTES = OBSERVATIONS, EVENTS, COMPARISONS = b"observations/", b"events/", b"shadow-comparisons/"

_REQUEST_RECORDS = 500
_REQUEST_BYTES = 512 * 1024  # under the 1 MiB that proxies commonly allow
_MAX_ANSWER_BYTES = 2**20
_NOT_PILOT = Problem(None, "unexpected_answer", "the answer was not a pilot server's; check the address")
_REFUSALS = {
    401: Problem(None, "unauthorized", "the server does not accept the token"),
    403: Problem(None, "forbidden", "the token's role or projects do not allow this report"),
}
_TOO_LARGE = Problem(None, "too_large", "the server, or a proxy before it, refused the request's size")


@dataclass(frozen=True, slots=True)
class Delivered:
    """The batch is settled: one problem for each record that the server refused, and the rest are stored."""

    refused: Sequence[Problem]


@dataclass(frozen=True, slots=True)
class TryAgain:
    """`status` is None if there was no answer. `after` is the wait that the server asked for, in seconds.

    A `refusal` is no fault of the records, but lasts until someone mends the token or the address.
    """

    status: int | None = None
    after: float = 0
    refusal: Problem | None = None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would hand the token to another host, and turn the POST into a GET."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


class Transport:
    def __init__(self, url: str, token: str, timeout: float) -> None:
        url, token = url.strip(), token.strip()
        if not url.startswith(("http://", "https://")):
            raise RefusedError("not_configured", "set PILOT_URL to the server's http:// or https:// address")
        if not (token and token.isascii() and token.isprintable()):
            raise RefusedError("not_configured", "set PILOT_TOKEN to a token from `pilot token create`")
        self.root = url.rstrip("/").removesuffix("/api/v1") + "/api/v1/"
        self.token = token
        self._timeout = timeout
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/x-ndjson",
            "Accept": "application/json",
            "User-Agent": f"pilot-client/{__version__}",
        }

    def deliver(self, entries: Sequence[tuple[bytes, bytes]], timeout: float | None = None) -> Delivered | TryAgain:
        """Records with their routes. After a failure all are sent again: the server takes a repeat as a duplicate."""
        refused: list[Problem] = []
        for route in ROUTES:
            for records in _requests([record for its_route, record in entries if its_route == route]):
                outcome = self._post(route.decode(), records, min(timeout or self._timeout, self._timeout))
                if isinstance(outcome, TryAgain):
                    return outcome
                refused += outcome.refused
        return Delivered(refused)

    def _post(self, route: str, records: Sequence[bytes], timeout: float) -> Delivered | TryAgain:
        try:
            status, retry_after, body = self._exchange(route, b"\n".join(records), timeout)
        except (OSError, http.client.HTTPException, ValueError):
            return TryAgain()
        if status in (408, 429) or status >= 500:
            return TryAgain(status, float(retry_after) if retry_after.isdecimal() else 0)
        answer = _ingest_answer(body)
        if answer and answer.accepted + answer.duplicates + len(answer.errors) == len(records):
            return Delivered([Problem(error.field, error.rule, error.message) for error in answer.errors])
        if status == 413:
            return Delivered([_TOO_LARGE] * len(records))
        return TryAgain(status, refusal=_REFUSALS.get(status, _NOT_PILOT))

    def _exchange(self, route: str, body: bytes, timeout: float) -> tuple[int, str, bytes]:
        request = urllib.request.Request(self.root + route, body, self._headers)
        try:
            answer = self._opener.open(request, timeout=timeout)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return answer.status, answer.headers.get("Retry-After", ""), answer.read(_MAX_ANSWER_BYTES)


def _requests(records: Sequence[bytes]) -> Iterator[list[bytes]]:
    request: list[bytes] = []
    size = 0
    for record in records:
        if request and (len(request) == _REQUEST_RECORDS or size + len(record) > _REQUEST_BYTES):
            yield request
            request, size = [], 0
        request.append(record)
        size += len(record)
    if request:
        yield request


def _ingest_answer(body: bytes) -> IngestAnswer | None:
    try:
        # A later server may add keys.
        return IngestAnswer.model_validate(json.loads(body), extra="ignore")
    except (ValueError, RecursionError):
        return None
