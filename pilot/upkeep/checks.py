"""Finds a wrong setting when a process starts, and not days later when it is first used."""

import os
from difflib import get_close_matches
from typing import Any

from django.conf import settings
from django.core import checks

from pilot.config.options import EnvironmentOptions, read_options
from pilot.core.errors import RefusedError

__all__ = ["advice", "check_settings"]


def check_settings() -> None:
    """Raises RefusedError, which names the variable and the fix. Every app's group is loaded by now."""
    for group in EnvironmentOptions.__subclasses__():
        read_options(group)


def advice(*, is_exposed: bool = False) -> list[str]:
    """Settings that are valid, but probably not what was meant. `is_exposed`: other machines can reach the server."""
    options = settings.PILOT
    lines = _misspelt()
    if options.behind_tls_proxy and not options.allowed_hosts:
        lines.append("set PILOT_ALLOWED_HOSTS to the name that people open, or their requests are refused")
    if options.behind_tls_proxy and not options.trusted_proxies:
        lines.append("set PILOT_TRUSTED_PROXIES, or failed sign-ins of all users count against the proxy's one address")
    if is_exposed and not options.behind_tls_proxy:
        lines.append("passwords and tokens travel unencrypted; add a TLS proxy, and set PILOT_BEHIND_TLS_PROXY")
    return lines


def _misspelt() -> list[str]:
    groups = EnvironmentOptions.__subclasses__()
    known = {name.upper() for group in groups for name in group.model_fields} | {"TOKEN"}
    given = [name.removeprefix("PILOT_") for name in os.environ if name.startswith("PILOT_") and "__" not in name]
    return [
        f"PILOT_{name} is not a setting; did you mean PILOT_{meant}?"
        for name in given
        if name.upper() not in known and not name.startswith("TEST_")  # those are the test suite's
        for meant in get_close_matches(name.upper(), known, n=1, cutoff=0.75)
    ]


def wrong_settings(**_: Any) -> list[checks.CheckMessage]:
    try:
        check_settings()
    except RefusedError as refusal:
        return [checks.Error(str(problem), id="pilot.E001") for problem in refusal.problems]
    return []


def doubtful_settings(**_: Any) -> list[checks.CheckMessage]:
    lines = advice()
    if settings.PILOT.self_approval:
        lines.append("PILOT_SELF_APPROVAL lets people approve their own proposals; unset it once you have two users")
    if not settings.PILOT.behind_tls_proxy:
        lines.append("put a TLS proxy in front and set PILOT_BEHIND_TLS_PROXY=true, which turns on HSTS and the rest")
    return [checks.Warning(line, id="pilot.W001") for line in lines]
