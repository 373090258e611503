"""`pilot token`: create, list and revoke API tokens."""

import argparse
import sys

from pilot.core.errors import RefusedError
from pilot.core.roles import Role


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="print a new token; it cannot be shown again")
    create.add_argument("name", help="its owner, created as a service account if unknown")
    create.add_argument("--role", required=True, choices=[role.value for role in Role])
    create.add_argument("--project", action="append", default=[], help="limit it to this project; may be repeated")
    actions.add_parser("list", help="print each token's id, owner, role, projects and state")
    revoke = actions.add_parser("revoke", help="end a token")
    revoke.add_argument("id", help="the id that `pilot token list` shows")


def run(arguments: argparse.Namespace) -> int:
    from pilot.config.boot import boot

    boot()
    from pilot.access.schemas import NewToken
    from pilot.access.selectors import all_tokens
    from pilot.access.services.tokens import create_token, revoke_token
    from pilot.core.actor import LOCAL

    if arguments.action == "create":
        request = NewToken(owner=arguments.name, role=arguments.role, projects=arguments.project)
        print(create_token(LOCAL, request))
    elif arguments.action == "list":
        for token in all_tokens():
            state = "revoked" if token.revoked_ns else "active"
            print(token.prefix, token.owner.username, token.role, ",".join(token.projects) or "*", state, sep="\t")
    elif found := all_tokens().filter(prefix=arguments.id).first():
        revoke_token(LOCAL, found)
        print("The token is revoked.", file=sys.stderr)
    else:
        raise RefusedError("not_found", "no token has that id; `pilot token list` shows them")
    return 0
