"""`pilot backup`: a SQLite home as one file."""

import argparse
import sys
from pathlib import Path

from pilot.core.errors import RefusedError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="the file to write; it will hold the secret key")
    parser.add_argument("--force", action="store_true", help="replace FILE if it is an earlier backup")


def run(arguments: argparse.Namespace) -> int:
    from pilot.upkeep.backups import back_up

    back_up(sqlite_home("pg_dump"), arguments.file, replace=arguments.force)
    megabytes = arguments.file.stat().st_size / 1e6
    print(f"The backup is written ({megabytes:.2f} MB). It holds the secret key, so keep it private.", file=sys.stderr)
    return 0


def sqlite_home(postgresql_tool: str) -> Path:
    from pilot.config.options import Options, read_options

    options = read_options(Options)
    if options.database_url:
        message = f"is set, and this command is for SQLite; use {postgresql_tool} for PostgreSQL"
        raise RefusedError("not_sqlite", message, "PILOT_DATABASE_URL")
    return options.home
