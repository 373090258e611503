"""`pilot config`: settings, owners and rules as one TOML file."""

import argparse
from itertools import groupby
from pathlib import Path
from typing import Any

from pilot.commands.shared.remote import Server, add_url_argument
from pilot.core.phrases import counted
from pilot.formats.toml_files import read_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(dest="verb", required=True)
    export = verbs.add_parser("export", help="print the file")
    export.add_argument("project", metavar="PROJECT", nargs="?", default="", help="default: all")
    apply = verbs.add_parser("apply", help="make what a file names match it, all or nothing")
    apply.add_argument("file", metavar="FILE", type=Path)
    apply.add_argument("--dry-run", action="store_true", help="print the changes, and make none")
    for verb in (export, apply):
        add_url_argument(verb)


def run(arguments: argparse.Namespace) -> int:
    if arguments.verb == "export":
        print(_export(arguments.project, arguments.url), end="")
        return 0
    source = read_text(arguments.file, None)
    if arguments.url is None:
        changes = _apply_at_home(source, dry_run=arguments.dry_run)
    else:
        route = "config/plan/" if arguments.dry_run else "config/"
        changes = Server(arguments.url).call("POST", route, json={"source": source})[1]["changes"]
    print(_as_text(changes, dry_run=arguments.dry_run))
    return 0


def _export(project: str, url: str | None) -> str:
    if url is not None:
        return str(Server(url).call("GET", "config/", params={"project_id": project})[1]["source"])
    from pilot.config.boot import boot

    boot(create=False)
    from pilot.core.actor import LOCAL
    from pilot.programme.config.export import export_config

    return export_config(LOCAL, project)


def _apply_at_home(source: str, *, dry_run: bool) -> list[dict[str, Any]]:
    from pilot.config.boot import NoHomeError, boot

    has_a_home = True
    try:
        boot(create=not dry_run)
    except NoHomeError:
        has_a_home = False
    from pilot.core.actor import LOCAL
    from pilot.programme.config.file import read_config
    from pilot.programme.config.plan import plan_config, plan_from_nothing
    from pilot.programme.config.services import apply_config

    wanted = read_config(source)
    changes = (plan_config if dry_run else apply_config)(LOCAL, wanted) if has_a_home else plan_from_nothing(wanted)
    return [change.model_dump() for change in changes]


def _as_text(changes: list[dict[str, Any]], *, dry_run: bool) -> str:
    lines = []
    for refs, own in groupby(changes, key=lambda change: (change["project_id"], change["automation_id"])):
        lines.append(" / ".join(filter(None, refs)))
        lines += [f"  {change['text']}{'  [loosening]' * change['loosens']}" for change in own]
    if not changes:
        return "Nothing to change."
    looser = sum(change["loosens"] for change in changes)
    total = counted(len(changes), "change") + f", with {counted(looser, 'loosening')}" * bool(looser)
    return "\n".join([*lines, "", f"Would make {total}." if dry_run else f"Made {total}."])
