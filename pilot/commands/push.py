"""`pilot push`: records a definition as a version, in the local home or on a server."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from pilot.commands.shared.remote import Server, add_url_argument
from pilot.commands.shared.step_report import EXIT_CODES, RENDERERS, FileCheck
from pilot.core.errors import Problem, RefusedError
from pilot.core.stepids.definitions import DefinitionFormat, Finding
from pilot.core.stepids.stability import StepIdReport
from pilot.formats.definitions import UnreadableError, decode_source, load_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit codes: 0 accepted, 1 rejected, 2 unreadable, misused or refused."
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--project", required=True)
    parser.add_argument("--workflow", help="as runs report it; default: the file's own name for it")
    parser.add_argument("--workflow-version", metavar="LABEL", help="default: the file's version, else a counter")
    parser.add_argument("--author", metavar="USER", help="a user who may then not approve this version")
    parser.add_argument("--format", choices=list(map(str, DefinitionFormat)), help="default: told from the content")
    parser.add_argument("--output", choices=list(RENDERERS), default="text", help="default: text")
    add_url_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    try:
        source = decode_source(load_source(Path(arguments.file)))
    except UnreadableError as refusal:
        raise RefusedError(refusal.rule, refusal.message, arguments.file) from None
    body = {
        "project_id": arguments.project,
        "filename": Path(arguments.file).name,
        "source": source,
        **{key: getattr(arguments, key) for key in ("workflow", "workflow_version", "author", "format")},
    }
    status, answer = _to_server(arguments.url, body) if arguments.url is not None else _to_home(body)
    outcome = FileCheck(
        arguments.file,
        StepIdReport.from_stored(answer["report"]),
        errors=[(arguments.file, Finding.parse(error["rule"], error["message"])) for error in answer.get("errors", ())],
        warnings=[Finding.parse("warning", warning) for warning in answer["report"]["warnings"]],
        advice=answer["advice"],
        note=_note(status, answer),
    )
    if arguments.output == "json":
        print(json.dumps({"verdict": outcome.verdict, "errors": [], **answer}, indent=2))
    else:
        print(RENDERERS[arguments.output]([outcome]))
    if answer.get("state") == "awaiting_approval":
        print("This rewrite takes effect once someone else approves it on the Rewrites page.", file=sys.stderr)
    return EXIT_CODES[outcome.verdict]


def _to_server(url: str, body: dict[str, Any]) -> tuple[int, Any]:
    status, answer = Server(url).call("POST", "versions/", expect=(200, 201, 400), json=body)
    if "report" not in answer:
        raise RefusedError.of([Problem(error["field"], error["rule"], error["message"]) for error in answer["errors"]])
    return status, answer


def _to_home(body: dict[str, Any]) -> tuple[int, Any]:
    from pilot.config.boot import boot

    boot()
    from pilot.core.actor import LOCAL
    from pilot.versions.api.answers import Rejection, version_detail
    from pilot.versions.schemas import VersionSubmission
    from pilot.versions.services import RejectedError, submit_version

    try:
        version, is_new = submit_version(LOCAL, VersionSubmission.model_validate(body))
    except RejectedError as rejection:
        return 400, Rejection.of(rejection).model_dump(mode="json")
    return 201 if is_new else 200, version_detail(version).model_dump(mode="json")


def _note(status: int, answer: dict[str, Any]) -> str:
    if status == 400:
        return "not recorded"
    version = f"{answer['workflow']} version {answer['workflow_version']}, {answer['state'].replace('_', ' ')}"
    return f"recorded as {version}" if status == 201 else f"already recorded as {version}"
