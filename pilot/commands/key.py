"""`pilot key adopt`: changes the secret key that the database goes by."""

import argparse
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("adopt", help="go by the key in this command's settings, after the old one was lost or leaked")


def run(arguments: argparse.Namespace) -> int:
    from pilot.config.boot import boot

    boot(create=False)
    from pilot.audit import services as audit
    from pilot.config.secret_key import adopt_key
    from pilot.core.actor import LOCAL
    from pilot.storage.transactions import write_transaction

    with write_transaction():
        if has_changed := adopt_key():
            audit.record(LOCAL, "key.adopt", "key:secret")
    changed = (
        "The database now goes by this secret key. Start every server and worker with it.\n"
        "Hashes that were made under the old key cannot be compared with new ones."
    )
    print(changed if has_changed else "The database goes by this secret key already.", file=sys.stderr)
    return 0
