"""`pilot restore`: unpacks a backup into an empty home."""

import argparse
import os
import sys
from pathlib import Path

from pilot.commands.backup import sqlite_home
from pilot.commands.token import token_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="a file from `pilot backup`")
    parser.add_argument("--revoke-tokens", action="store_true", help="end every token that the backup holds")


def run(arguments: argparse.Namespace) -> int:
    from pilot.upkeep.backups import restore

    lines: list[str] = []
    restore(
        arguments.file,
        sqlite_home("pg_restore"),
        prepare=lambda draft: lines.extend(_review_access(draft, revoke=arguments.revoke_tokens)),
    )
    print("The home is restored, and everyone is signed out. These have access, as at the backup:", file=sys.stderr)
    print("\n".join(lines) or "nobody", flush=True)
    advice = "Every token is revoked." if arguments.revoke_tokens else "`pilot token revoke ID` or `--all` ends tokens."
    print(
        f"{advice} Deactivate again whoever has left since, and reset passwords that have changed.\n"
        "Start the home with `pilot serve`.",
        file=sys.stderr,
    )
    return 0


def _review_access(draft: Path, *, revoke: bool) -> list[str]:
    """On the unpacked copy, so that the home never holds what this ends."""
    from pilot.config.boot import boot

    os.environ["PILOT_HOME"] = str(draft)
    boot()
    from django.db import connection

    from pilot.access.selectors import active_users, all_tokens
    from pilot.access.services.sign_in import end_all_sessions
    from pilot.access.services.tokens import revoke_tokens
    from pilot.core.actor import LOCAL

    try:
        end_all_sessions()
        if revoke:
            revoke_tokens(LOCAL, all_tokens())
        users = [f"user\t{user.username}\t{user.role}\t{','.join(user.projects) or '*'}" for user in active_users()]
        return users + [f"token\t{token_line(token)}" for token in all_tokens().filter(revoked_ns=None)]
    finally:
        connection.close()  # which folds the journal into the file
