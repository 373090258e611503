"""`pilot run`: runs a command, and reports it as one side of a run. Nothing that goes wrong here stops the command."""

import argparse
import hmac
import os
import sys
from contextlib import nullcontext
from datetime import UTC, datetime

from pilot.client import Client, Run
from pilot.client.runs import withhold_result
from pilot.client.statuses import CANCELLED, COMPLETED, FAILED
from pilot.client.wrapping.fields import fields_file, pairs, read_fields
from pilot.client.wrapping.notices import say, show_warnings
from pilot.client.wrapping.process import Command
from pilot.client.wrapping.run_ids import fill_run_id
from pilot.core.errors import RefusedError
from pilot.core.records.vocabulary import Side


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --side S --project P --automation A --run-id ID [OPTIONS] -- COMMAND..."
    parser.epilog = "It ends as COMMAND does. If pilot is down, or an option is wrong, COMMAND runs all the same."
    add = parser.add_argument
    add("--side", required=True, choices=[side.value for side in Side])
    add("--project", required=True, metavar="P")
    add("--automation", required=True, metavar="A")
    formats = "month, week, date, hour, minute, or one like %%Y%%m%%d"
    add(
        "--run-id", required=True, metavar="ID", help=f"a key that both sides share; {{now:FORMAT}} is UTC as {formats}"
    )
    add("--hash-stdout", action="store_true", help="set the field `stdout` to a hash, keyed by PILOT_HASH_KEY")
    add("--field", action="append", default=[], metavar="K=V", help="COMMAND may add more to the file PILOT_FIELDS")
    add("--tag", action="append", default=[], metavar="K=V", help="describes the run's input, and is never judged")
    add("--workflow-version", default="", metavar="LABEL", help="the version of this side")
    add("--url", help="the pilot server (default: PILOT_URL); needs PILOT_TOKEN")


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    split = words.index("--") if "--" in words else len(words)
    options, command = words[:split], words[split + 1 :]
    if not command and not {"-h", "--help"} & set(options):
        parser.error("the command to run must follow `--`")
    try:
        return parser.parse_args(options, argparse.Namespace(command=command, is_misused=False))
    except SystemExit as misuse:
        if not misuse.code:
            raise
        return argparse.Namespace(command=command, is_misused=True)


def run(arguments: argparse.Namespace) -> int:
    command, client, report, digest = Command(arguments.command), None, None, None
    show_warnings()
    try:
        if arguments.is_misused:
            raise RefusedError("invalid_option", "the options are wrong")
        digest = _stdout_digest() if arguments.hash_stdout else None
        client, report = _prepare(arguments)
    except RefusedError as refusal:
        say(f"pilot: this run is not reported: {refusal}")
    with fields_file() as file, report or nullcontext():
        command.run({"PILOT_FIELDS": str(file)}, digest.update if report and digest else None)
        if report:
            _describe(command, report)
            try:
                report.fields |= read_fields(file)
            except RefusedError as refusal:
                withhold_result(report, refusal)
            if digest:
                report.fields["stdout"] = digest.hexdigest()[:32]
    if command.start_fault:
        say(f"pilot: the command could not be started: {command.start_fault}")
    if command.has_lost_output and not command.exit_code:
        say("pilot: some of the command's output could not be written")
    if client:
        client.close()
    return command.end_alike()


def _prepare(arguments: argparse.Namespace) -> tuple[Client, Run]:
    run_id = fill_run_id(arguments.run_id, datetime.now(UTC))
    fields, tags = pairs(arguments.field, "--field"), pairs(arguments.tag, "--tag")
    client = Client(arguments.url, project_id=arguments.project, side=arguments.side)
    report = client.run(arguments.automation, run_id, workflow_version=arguments.workflow_version, tags=tags)
    report.fields |= fields
    return client, report


def _stdout_digest() -> hmac.HMAC:
    # With no key, a short output could be found from its hash. With no hash, two different outputs would match.
    if not (key := os.environ.get("PILOT_HASH_KEY", "").strip()):
        raise RefusedError("required", "must be set for --hash-stdout, to one secret on both sides", "PILOT_HASH_KEY")
    if sys.__stdout__ is None:
        raise RefusedError("invalid_option", "needs a standard output that is open", "--hash-stdout")
    return hmac.new(os.fsencode(key), digestmod="sha256")


def _describe(command: Command, report: Run) -> None:
    """The exit code is shown and not compared: another engine has other codes, or none."""
    code = command.exit_code
    report.status = CANCELLED if command.was_stopped else FAILED if code or command.has_lost_output else COMPLETED
    if code:
        report.safe_summary = f"Exit code {code}" if code > 0 else f"Ended by signal {-code}"
