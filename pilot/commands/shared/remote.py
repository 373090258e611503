"""Lets a command talk to a server (`--url` or PILOT_URL, and PILOT_TOKEN) instead of the local home."""

import argparse
import os
from http import HTTPStatus
from typing import Any

from pilot.core.backoff import Backoff
from pilot.core.errors import Problem, RefusedError
from pilot.outgoing.calls import with_retries
from pilot.outgoing.clients import http_client
from pilot.outgoing.faults import NoAnswerError, safe_errors

_RETRIES = 3
_BACKOFF = Backoff(first_seconds=1, longest_seconds=3)


def add_url_argument(parser: argparse.ArgumentParser) -> None:
    """`url` is None for the local home. An empty `--url` is an unset variable in a script, and `Server` refuses it."""
    explained = "a pilot server to use instead of the local home (default: PILOT_URL); needs PILOT_TOKEN"
    parser.add_argument("--url", default=_from_environment(), help=explained)


def _from_environment() -> str | None:
    return os.environ.get("PILOT_URL", "").strip() or None


class Server:
    """The API of a running pilot. Anything but an expected answer is a RefusedError that says what to check."""

    def __init__(self, url: str) -> None:
        self.setting = "PILOT_URL" if url == _from_environment() else "--url"
        token = os.environ.get("PILOT_TOKEN", "").strip()
        if not token or not token.isascii() or not token.isprintable():
            raise RefusedError(
                "no_token", "names a server; set PILOT_TOKEN to a token from `pilot token create`", self.setting
            )
        if not url.startswith(("http://", "https://")):
            raise RefusedError("invalid_url", "must begin with http:// or https://", self.setting)
        self._root = url.rstrip("/").removesuffix("/api/v1") + "/api/v1/"
        self._http = http_client(token=token, timeout_seconds=120, connect_seconds=10, direct=False)

    def call(self, method: str, route: str, *, expect: tuple[int, ...] = (200, 201), **request: Any) -> tuple[int, Any]:
        """The status and JSON body. `request` takes httpx's `params`, `json`, `content` and `headers`."""
        try:
            with safe_errors():
                answer = with_retries(
                    lambda: self._http.request(method, self._root + route, **request),
                    again_if=lambda answer: answer.status_code == HTTPStatus.SERVICE_UNAVAILABLE,
                    retries=_RETRIES,
                    backoff=_BACKOFF,
                )
        except NoAnswerError as error:
            message = f"could not be reached ({error.cause}); check the address and that pilot is running"
            raise RefusedError("unreachable", message, self.setting) from None
        is_json = "json" in answer.headers.get("Content-Type", "")
        body = answer.json() if is_json else None
        if answer.status_code in expect and is_json:
            return answer.status_code, body
        if isinstance(body, dict) and body.get("errors"):
            raise RefusedError.of([Problem(e["field"], e["rule"], e["message"]) for e in body["errors"]])
        raise RefusedError("unexpected_answer", f"answered {answer.status_code}; is it a pilot server?", self.setting)
