"""The `pilot` command. Subcommands load lazily, so those that need no database start without Django."""

import argparse
import importlib
import importlib.util
import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, TextIO

from pilot import __version__
from pilot.config import running
from pilot.core.errors import RefusedError
from pilot.core.validation.invisible import spelled_out

# Name: (module in pilot.commands, summary). A module has `add_arguments(parser)` and `run(arguments) -> int`,
# and may have a `parse(parser, words)` of its own.
COMMANDS = {
    "serve": ("serve", "Run the web server and one worker."),
    "demo": ("demo", "Serve a separate home that is filled with sample data."),
    "worker": ("worker", "Run a worker alone."),
    "token": ("token", "Create, list and revoke API tokens."),
    "diff": ("diff", "Check that StepIds survive from one version of a definition to the next."),
    "push": ("push", "Record a workflow definition as a new version."),
    "import": ("import_files", "Load observations from JSON, JSON Lines, CSV or Temporal histories."),
    "run": ("run", "Run a command, and report it as one side of a run."),
    "flush": ("flush", "Send the reports that wait in this user's spool."),
    "pull": ("pull", "Read runs from Airflow, Prefect, Dagster or Temporal."),
    "gate": ("gate", "Report an automation's readiness, as an exit code for CI."),
    "status": ("status", "Report every automation's phase, next step and expected date."),
    "config": ("config", "Export settings, owners and rules as a TOML file, or apply one."),
    "key": ("key", "Adopt a new secret key, after the old one was lost or leaked."),
    "audit": ("audit", "Verify the audit log's hash chain."),
    "backup": ("backup", "Copy a SQLite home to one file, also while it is being served."),
    "restore": ("restore", "Unpack a backup into an empty home."),
    "prune": ("prune", "Remove runs that are past retention."),
}
COULD_NOT_RUN = 2

_INSTALL = "`pip uninstall pilot-client`, then install the server's wheel, or `pip install .` in a clone of pilot"
_NEEDS_SERVER = f"this command is part of the pilot server, and only pilot-client is installed; {_INSTALL}"
_UNKNOWN = f"pilot-client has no such command, and `pilot --help` lists its own; for the server's, {_INSTALL}"


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] in ("-h", "--help", "help"):
        print(_usage())
        return 0
    if words[0] == "--version":
        print(f"pilot {__version__}")
        return 0
    try:
        if not _is_installed(words[0]):
            raise RefusedError("server_not_installed", _NEEDS_SERVER if words[0] in COMMANDS else _UNKNOWN)
        return _run(words[0], words[1:]) if words[0] in COMMANDS else _run_django(words)
    except RefusedError as refusal:
        for problem in refusal.problems:
            print(spelled_out(f"pilot: {problem}"), file=sys.stderr)
        return COULD_NOT_RUN
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return COULD_NOT_RUN
    except Exception as fault:
        # Exit 1 is a verdict ("rejected", "not ready"), and an exception's text may hold submitted values.
        from pilot.config.faults import explain

        print(f"pilot: {explain(fault)}", file=sys.stderr)
        return COULD_NOT_RUN


def _is_installed(name: str) -> bool:
    """pilot-client holds few of the commands. That Django can be imported says nothing: a job may have its own."""
    module = f"pilot.commands.{COMMANDS[name][0]}" if name in COMMANDS else "pilot.config.boot"
    return importlib.util.find_spec(module) is not None


def _run(name: str, words: list[str]) -> int:
    module_name, summary = COMMANDS[name]
    module = importlib.import_module(f"pilot.commands.{module_name}")
    parser = argparse.ArgumentParser(prog=f"pilot {name}", description=summary)
    module.add_arguments(parser)
    with redirect_stdout(_SpellingOut(sys.stdout)), redirect_stderr(_SpellingOut(sys.stderr)):
        parse = getattr(module, "parse", argparse.ArgumentParser.parse_args)
        arguments, before = parse(parser, words), running.set(name)
        try:
            return int(module.run(arguments))
        finally:
            running.reset(before)


class _SpellingOut:
    """UTF-8 in which a name cannot hide or reorder what stands beside it. JSON and TOML escape such names."""

    def __init__(self, stream: TextIO) -> None:
        if isinstance(stream, io.TextIOWrapper):  # output is often saved, and a config file must be UTF-8
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(spelled_out(text))
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _run_django(words: list[str]) -> int:
    from django.core.management import execute_from_command_line, get_commands

    from pilot.config.boot import boot, check_upgrade

    # Until Django is set up, it lists only its core commands. The others, and a mistyped one, need no new home.
    create = words[0] in {*get_commands(), "createsuperuser"} - {"check"}
    get_commands.cache_clear()  # type: ignore[attr-defined]
    boot(migrate=False, create=create)
    if words[0] not in get_commands():
        raise RefusedError("unknown_command", "there is no such command; `pilot --help` lists them")
    if words[0] == "migrate":
        check_upgrade()
    elif words[0] not in ("check", "makemigrations", "showmigrations", "spectacular"):
        boot(create=create)
    execute_from_command_line(["pilot", *words])
    return 0


def _usage() -> str:
    rows = "\n".join(f"  {name:<9}{summary}" for name, (_, summary) in COMMANDS.items() if _is_installed(name))
    django = "Django's own commands, such as check and changepassword, work too."
    more = django if _is_installed("check") else "The server has more."
    return f"usage: pilot COMMAND [OPTIONS]\n\n{rows}\n\n`pilot COMMAND --help` explains one. {more}"
