"""`pilot token`: create, list and revoke API tokens."""

import argparse
import sys
from typing import TYPE_CHECKING

from pilot.core.errors import RefusedError
from pilot.core.roles import Role

if TYPE_CHECKING:
    from pilot.access.models import Token


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="print a new token; it cannot be shown again")
    create.add_argument("name", help="its owner, created as a service account if unknown")
    create.add_argument("--role", required=True, choices=[role.value for role in Role])
    create.add_argument("--project", action="append", default=[], help="limit it to this project; may be repeated")
    create.add_argument("--label", default="", help="what it is for")
    actions.add_parser("list", help="print each token's id, owner, role, projects and state")
    revoke = actions.add_parser("revoke", help="end a token").add_mutually_exclusive_group(required=True)
    revoke.add_argument("id", nargs="?", help="the id that `pilot token list` shows")
    revoke.add_argument("--all", action="store_true", help="end every token")


def run(arguments: argparse.Namespace) -> int:
    from pilot.config.boot import boot

    boot(create=arguments.action == "create")
    from pilot.access.schemas import NewToken
    from pilot.access.selectors import all_tokens
    from pilot.access.services.tokens import create_token, revoke_token, revoke_tokens
    from pilot.core.actor import LOCAL

    if arguments.action == "create":
        request = NewToken(owner=arguments.name, role=arguments.role, projects=arguments.project, label=arguments.label)
        print(create_token(LOCAL, request))
    elif arguments.action == "list":
        for token in all_tokens():
            print(token_line(token))
    elif arguments.all:
        print(f"Every token is revoked; {revoke_tokens(LOCAL, all_tokens())} still worked.", file=sys.stderr)
    elif found := all_tokens().filter(prefix=arguments.id).first():
        revoke_token(LOCAL, found)
        print("The token is revoked.", file=sys.stderr)
    else:
        raise RefusedError("not_found", "no token has that id; `pilot token list` shows them")
    return 0


def token_line(token: "Token") -> str:
    """Its projects are those that it reaches, within its owner's: `*` for all, and `-` for none."""
    from pilot.access.selectors import reach_of

    reach = reach_of(token)
    projects = "*" if reach is None else ",".join(reach) or "-"
    state = "revoked" if token.revoked_ns else "active"
    return "\t".join((token.prefix, token.owner.username, token.role, projects, state))
