"""Posts one batch, and says what became of it.

This uses urllib rather than httpx, which would write a line to the runner's log for every request.
"""

import encodings.idna  # noqa: F401 - sockets import it on first use, and a fork during an import can leave it locked
import http.client
import json
import urllib.error
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pilot import __version__
from pilot.core.errors import Problem, RefusedError
from pilot.core.records.reports import IngestAnswer

_MAX_ANSWER_BYTES = 2**20
_NOT_PILOT = Problem(None, "unexpected_answer", "the answer was not a pilot server's; check the address")
_REFUSALS = {
    401: Problem(None, "unauthorized", "the server does not accept the token"),
    403: Problem(None, "forbidden", "the token's role or projects do not allow this report"),
    413: Problem(None, "too_large", "the server, or a proxy before it, refused the request's size"),
}


@dataclass(frozen=True, slots=True)
class Delivered:
    """The batch is settled: one problem for each record that the server refused, and the rest are stored."""

    refused: Sequence[Problem]


@dataclass(frozen=True, slots=True)
class TryAgain:
    """`status` is None if there was no answer. `after` is the wait that the server asked for, in seconds."""

    status: int | None = None
    after: float = 0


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
        self._root = url.rstrip("/").removesuffix("/api/v1") + "/api/v1/"
        self._timeout = timeout
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/x-ndjson",
            "Accept": "application/json",
            "User-Agent": f"pilot-client/{__version__}",
        }

    def post(self, route: str, records: Sequence[bytes]) -> Delivered | TryAgain:
        try:
            status, retry_after, body = self._exchange(route, b"\n".join(records))
        except (OSError, http.client.HTTPException, ValueError):
            return TryAgain()
        if status in (408, 429) or status >= 500:
            return TryAgain(status, float(retry_after) if retry_after.isdecimal() else 0)
        answer = _ingest_answer(body)
        if answer and answer.accepted + answer.duplicates + len(answer.errors) == len(records):
            return Delivered([Problem(error.field, error.rule, error.message) for error in answer.errors])
        return Delivered([_REFUSALS.get(status, _NOT_PILOT)] * len(records))

    def _exchange(self, route: str, body: bytes) -> tuple[int, str, bytes]:
        request = urllib.request.Request(self._root + route, body, self._headers)
        try:
            answer = self._opener.open(request, timeout=self._timeout)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return answer.status, answer.headers.get("Retry-After", ""), answer.read(_MAX_ANSWER_BYTES)


def _ingest_answer(body: bytes) -> IngestAnswer | None:
    try:
        # A later server may add keys.
        return IngestAnswer.model_validate(json.loads(body), extra="ignore")
    except (ValueError, RecursionError):
        return None
