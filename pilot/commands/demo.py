"""`pilot demo`: `serve` on a home of its own, filled with sample data."""

import argparse
import os
import secrets
import sys
import tempfile
from contextlib import ExitStack
from importlib import import_module

from pilot.commands import serve

_HOST = "127.0.0.1"
_VISITOR = "demo"
_STORIES = ("programme", "runs", "versions", "cutover", "durable")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    address = serve.free_address(_HOST, arguments.port)
    # A new home each time: sample runs age, and a stale one would tell another story.
    with tempfile.TemporaryDirectory(prefix="pilot-demo-") as home, ExitStack() as companions:
        # No real setting may carry over: not the database, not the webhook, not a connection.
        for name in [name for name in os.environ if name.upper().startswith("PILOT_")]:
            del os.environ[name]
        os.environ |= {"PILOT_HOME": home, "PILOT_SAMPLE_DATA": "true", "PILOT_LOG_LEVEL": "warning"}
        print("Filling a temporary home with sample data…", file=sys.stderr, flush=True)
        _prepare(serve.site(_HOST, arguments.port), companions)
        return serve.serve(_HOST, address, arguments.port)


def _prepare(url: str, companions: ExitStack) -> None:
    from django.db import connection

    from pilot.config.boot import boot

    boot()
    from pilot.access.schemas import NewToken, NewUser
    from pilot.access.services.tokens import create_token
    from pilot.access.services.users import create_user
    from pilot.core.actor import LOCAL
    from pilot.core.roles import Role
    from pilot.demo.users import create_demo_users

    users = create_demo_users()
    for name in _STORIES:
        story = import_module(f"pilot.demo.{name}")
        story.fill(users)
        if hasattr(story, "beside"):
            companions.enter_context(story.beside(users, url))
    password = secrets.token_urlsafe(12)
    create_user(LOCAL, NewUser(username=_VISITOR, role=Role.ADMIN, password=password))
    token = create_token(LOCAL, NewToken(owner="your-runner", role=Role.OPERATOR))
    connection.close()
    print(
        "This is sample data, and it is gone when the demo stops.\n"
        f"  Open      {url}\n  Name      {_VISITOR}\n  Password  {password}\n"
        f"To send reports of your own:\n  export PILOT_TOKEN={token}",
        flush=True,
    )
