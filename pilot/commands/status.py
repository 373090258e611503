"""`pilot status`: where every automation stands."""

import argparse
import json
import math
from typing import Any

from pilot.commands.shared.remote import Server, add_url_argument
from pilot.core.errors import RefusedError
from pilot.formats.status_report import as_markdown, as_text

_OUTPUTS = {"text": as_text, "json": lambda status: json.dumps(status, indent=2), "markdown": as_markdown}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", metavar="PROJECT", nargs="?", default="", help="default: all")
    parser.add_argument("--output", choices=list(_OUTPUTS), default="text", help="default: text")
    add_url_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.url is None:
        status = _from_home(arguments.project)
    else:
        status = Server(arguments.url).call("GET", "status/", params={"project_id": arguments.project})[1]
    if arguments.project and not status["results"]:
        raise RefusedError("unknown_project", "names no project that has an automation", "PROJECT")
    print(_OUTPUTS[arguments.output](status))
    return 0


def _from_home(project: str) -> Any:
    from pilot.config.boot import boot

    boot(create=False)
    from pilot.core.actor import LOCAL
    from pilot.programme.status.schemas import StatusQuery
    from pilot.programme.status.selectors import read_status

    return read_status(LOCAL, StatusQuery(project_id=project), seconds=math.inf).model_dump(mode="json")
