"""`pilot flush`: sends what waits in this user's spool."""

import argparse
import os

from pilot.client.flushing import flush_spool
from pilot.core.errors import RefusedError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit codes: 0 nothing is left, 1 some records were refused, 2 some could not be sent, and are kept."
    )
    parser.add_argument("--url", default=os.environ.get("PILOT_URL", ""), help="default: PILOT_URL; needs PILOT_TOKEN")
    parser.add_argument("--timeout", type=_seconds, default=300, metavar="SECONDS", help="default: 300")


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= 86_400:
        raise argparse.ArgumentTypeError("must be a number of seconds, up to 86400")
    return float(text)


def run(arguments: argparse.Namespace) -> int:
    done = flush_spool(arguments.url, os.environ.get("PILOT_TOKEN", ""), arguments.timeout)
    print(f"{done.sent:,} sent, {done.dropped:,} dropped, {done.waiting:,} waiting")
    if done.for_others:
        print(f"{done.for_others:,} more were made with another address and token, and need one of the two")
    if done.waiting or not done.is_finished:
        raise RefusedError("not_sent", "records are left in the spool; check the address, the token and its projects")
    return 1 if done.dropped else 0
