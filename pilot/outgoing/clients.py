"""Builds every HTTP client, except that of `pilot.client`, which keeps to the standard library."""

import logging
import ssl
from collections.abc import Mapping
from functools import partial
from typing import Any

import httpx

from pilot import __version__
from pilot.outgoing.deadline import within


class HttpClient(httpx.Client):
    """`limit_seconds` bounds a whole call. httpx's own time-outs start anew with every byte."""

    def __init__(self, limit_seconds: float, **options: Any) -> None:
        super().__init__(**options)
        self.limit_seconds = limit_seconds

    def send(self, request: httpx.Request, *, stream: bool = False, **options: Any) -> httpx.Response:
        send = partial(super().send, request, stream=stream, **options)
        return send() if stream else within(self.limit_seconds, send)  # `calls.exchange` bounds a stream to its end


def http_client(
    base_url: str = "",
    token: str = "",
    *,
    timeout_seconds: float,
    direct: bool,
    connect_seconds: float | None = None,
    headers: Mapping[str, str] | None = None,
) -> HttpClient:
    """It follows no redirect, and `timeout_seconds` is for a whole call. A `direct` one ignores proxy variables."""
    # These log each request's address, and an answer's reason phrase and headers.
    for name in ("httpx", "httpcore"):
        logging.getLogger(name).setLevel(logging.WARNING)
    return HttpClient(
        timeout_seconds,
        base_url=base_url,
        headers={
            "User-Agent": f"pilot/{__version__}",
            **({"Authorization": f"Bearer {token}"} if token else {}),
            **(headers or {}),
        },
        timeout=httpx.Timeout(timeout_seconds, connect=connect_seconds or timeout_seconds),
        follow_redirects=False,
        trust_env=not direct,
        verify=_trust_store(),
    )


def _trust_store() -> ssl.SSLContext:
    """The public authorities, which some systems lack, and the system's own, which SSL_CERT_FILE may name."""
    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()
    return context


def is_web_address(text: str) -> bool:
    try:
        return (address := httpx.URL(text)).scheme in ("http", "https") and bool(address.host)
    except (httpx.InvalidURL, UnicodeError):
        return False
