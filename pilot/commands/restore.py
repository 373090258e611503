"""`pilot restore`: unpacks a backup into an empty home."""

import argparse
import sys
from pathlib import Path

from pilot.commands.backup import sqlite_home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="a file from `pilot backup`")


def run(arguments: argparse.Namespace) -> int:
    from pilot.upkeep.backups import restore

    restore(arguments.file, sqlite_home("pg_restore"))
    print("The home is restored. Start it with `pilot serve`.", file=sys.stderr)
    return 0
