"""`pilot gate`: an automation's readiness, as an exit code for a pipeline."""

import argparse
import json
from itertools import groupby
from typing import Any

from pilot.commands.shared.remote import Server, add_url_argument
from pilot.core.errors import RefusedError
from pilot.core.validation.base import Record
from pilot.core.validation.values import SafeRef

_EXIT_CODES = {"ready": 0, "not_ready": 1, "insufficient_evidence": 3}
_DETAIL_INDENT = " " * 16


class _Target(Record):
    """Checked before it is sent, so that a blank name from an unset variable is refused as such."""

    project_id: SafeRef
    automation_id: SafeRef


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit codes: 0 ready, 1 not ready, 3 insufficient evidence, 2 could not evaluate."
    parser.add_argument("project", metavar="PROJECT")
    parser.add_argument("automation", metavar="AUTOMATION")
    parser.add_argument("--output", choices=["text", "json"], default="text", help="default: text")
    add_url_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    target = _Target(project_id=arguments.project, automation_id=arguments.automation)
    readiness = _from_home(target) if arguments.url is None else _from_server(arguments.url, target)
    exit_code = _EXIT_CODES[readiness["verdict"]]
    print(json.dumps(readiness, indent=2) if arguments.output == "json" else _as_text(readiness))
    return exit_code


def _from_home(target: _Target) -> Any:
    from pilot.config.boot import boot

    boot(create=False)
    from pilot.core.actor import LOCAL
    from pilot.cutover.readiness.selectors import readiness_of
    from pilot.runs.automations.selectors import named_automation
    from pilot.runs.judging.services import finish_rejudging

    automation = named_automation(LOCAL, target.project_id, target.automation_id)
    finish_rejudging(automation.pk)
    return readiness_of(automation).model_dump(mode="json")


def _from_server(url: str, target: _Target) -> Any:
    server = Server(url)
    _, listed = server.call("GET", "automations/", params=target.model_dump())
    for row in listed["results"]:
        if (row["project_id"], row["automation_id"]) == (target.project_id, target.automation_id):
            return server.call("GET", f"automations/{row['id']}/readiness/")[1]
    raise RefusedError("unknown_automation", "names no automation of this project that the token sees", "automation_id")


def _as_text(readiness: dict[str, Any]) -> str:
    verdict, stage = (readiness[key].replace("_", " ") for key in ("verdict", "stage"))
    version = f", version {label}" if (label := readiness["workflow_version"]) else ""
    lines = [
        f"{readiness['project_id']} / {readiness['automation_id']} ({stage}{version}): {verdict}",
        readiness["summary"],
    ]
    if readiness["unmet"]:
        lines.append(f"Next: {readiness['next_step']}")
    for question, checks in groupby(readiness["checks"], key=lambda check: check["question"]):
        lines += ["", question]
        for check in checks:
            lines.append(f"  {check['state']:<14}{check['name']:<15}{check['figure']} (needs: {check['needs']})")
            if check["state"] != "pass":
                told = (readiness["summary"], readiness["next_step"])
                lines += [_DETAIL_INDENT + check[key] for key in ("detail", "advice") if check[key] not in told]
    return "\n".join(lines)
