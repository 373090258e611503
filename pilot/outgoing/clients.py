"""Builds every HTTP client, except that of `pilot.client`, which keeps to the standard library."""

import logging
import ssl
from collections.abc import Mapping

import httpx

from pilot import __version__


def http_client(
    base_url: str = "",
    token: str = "",
    *,
    timeout_seconds: float,
    direct: bool,
    connect_seconds: float | None = None,
    headers: Mapping[str, str] | None = None,
) -> httpx.Client:
    """It follows no redirect. A `direct` one ignores the environment's proxies, and uses the system's certificates."""
    # These log each request's address, and an answer's reason phrase and headers.
    for name in ("httpx", "httpcore"):
        logging.getLogger(name).setLevel(logging.WARNING)
    return httpx.Client(
        base_url=base_url,
        headers={
            "User-Agent": f"pilot/{__version__}",
            **({"Authorization": f"Bearer {token}"} if token else {}),
            **(headers or {}),
        },
        timeout=httpx.Timeout(timeout_seconds, connect=connect_seconds or timeout_seconds),
        follow_redirects=False,
        trust_env=not direct,
        verify=ssl.create_default_context() if direct else True,
    )


def is_web_address(text: str) -> bool:
    try:
        return (address := httpx.URL(text)).scheme in ("http", "https") and bool(address.host)
    except (httpx.InvalidURL, UnicodeError):
        return False
