"""Lets a command talk to a server (`--url` and PILOT_TOKEN) instead of the local home."""

import argparse
import os
import time
from typing import Any

import httpx

from pilot.core.errors import Problem, RefusedError

_TRIES = 4


def add_url_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="a pilot server to use instead of the local home; needs PILOT_TOKEN")


class Server:
    """The API of a running pilot. Anything but an expected answer is a RefusedError that says what to check."""

    def __init__(self, url: str) -> None:
        token = os.environ.get("PILOT_TOKEN", "").strip()
        if not token or not token.isascii() or not token.isprintable():
            raise RefusedError("no_token", "set PILOT_TOKEN to a token from `pilot token create`")
        if not url.startswith(("http://", "https://")):
            raise RefusedError("invalid_url", "must begin with http:// or https://", "--url")
        self._root = url.rstrip("/").removesuffix("/api/v1") + "/api/v1/"
        self._http = httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=httpx.Timeout(120, connect=10))

    def call(self, method: str, route: str, *, expect: tuple[int, ...] = (200, 201), **request: Any) -> tuple[int, Any]:
        """The status and JSON body. `request` takes httpx's `params`, `json`, `content` and `headers`."""
        answer = self._send(method, route, request)
        is_json = "json" in answer.headers.get("Content-Type", "")
        body = answer.json() if is_json else None
        if answer.status_code in expect and is_json:
            return answer.status_code, body
        if isinstance(body, dict) and body.get("errors"):
            raise RefusedError.of([Problem(e["field"], e["rule"], e["message"]) for e in body["errors"]])
        raise RefusedError("unexpected_answer", f"answered {answer.status_code}; is it a pilot server?", "--url")

    def _send(self, method: str, route: str, request: dict[str, Any]) -> httpx.Response:
        tries = 0
        while True:
            try:
                answer = self._http.request(method, self._root + route, **request)
            except (httpx.HTTPError, httpx.InvalidURL) as fault:
                message = f"could not be reached ({type(fault).__name__}); check the address and that pilot is running"
                raise RefusedError("unreachable", message, "--url") from None
            tries += 1
            if answer.status_code != httpx.codes.SERVICE_UNAVAILABLE or tries == _TRIES:
                return answer
            time.sleep(tries)
