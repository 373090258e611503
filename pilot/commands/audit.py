"""`pilot audit verify`: checks the audit log's hash chain."""

import argparse
import re

from pilot.core.errors import RefusedError
from pilot.core.phrases import counted

_HEAD = re.compile(r"(\d{1,18}):([0-9a-f]{64})", re.ASCII)
_NAMED_BREAKS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    verify = actions.add_parser("verify", help="exit 0 if the chain is whole, and 1 if an entry was edited or removed")
    verify.add_argument(
        "--head",
        action="append",
        default=[],
        metavar="COUNT:SHA256",
        help="a head that an earlier check printed; the chain must still pass through it. May be repeated",
    )


def run(arguments: argparse.Namespace) -> int:
    heads = [_parsed(text) for text in arguments.head]
    from pilot.config.boot import boot

    boot(create=False)
    from pilot.audit.verification import ChainHead, verify

    head, breaks = verify(*(ChainHead(*parts) for parts in heads))
    if not breaks:
        print(f"The audit log is whole: {counted(head.count, 'entry', 'entries')}.\nHead: {head}")
        return 0
    print("The audit log is broken:", *breaks[:_NAMED_BREAKS], sep="\n  ")
    if len(breaks) > _NAMED_BREAKS:
        print(f"  and {len(breaks) - _NAMED_BREAKS:,} more")
    return 1


def _parsed(text: str) -> tuple[int, str]:
    if not (found := _HEAD.fullmatch(text.strip().lower())):
        raise RefusedError("invalid_head", "must be a count, a colon and 64 hex digits", "--head")
    return int(found[1]), found[2]
