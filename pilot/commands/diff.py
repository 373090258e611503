"""`pilot diff`: the StepId check on files. It touches no database, and never loads Django."""

import argparse
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pilot.commands.shared.git import read_at_revision
from pilot.commands.shared.step_report import (
    EXIT_CODES,
    RENDERERS,
    FileCheck,
    as_json,
    as_json_of_many,
    as_text,
    worst_verdict,
)
from pilot.core.errors import RefusedError
from pilot.core.stepids.definitions import DefinitionFormat, Finding
from pilot.formats.definitions import DefinitionFile, UnreadableError, load_source, read_definition


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s PARENT CHILD [options]\n       %(prog)s --against REV FILE... [options]"
    parser.epilog = "Exit codes: 0 accepted, 1 rejected, 2 unreadable or misused."
    parser.add_argument("files", nargs="+", metavar="FILE", help="the parent and the child; with --against, any number")
    parser.add_argument("--against", metavar="REV", help="take each file's parent from this git revision")
    parser.add_argument("--format", choices=list(map(str, DefinitionFormat)), help="default: told from the content")
    parser.add_argument("--output", choices=list(RENDERERS), default="text", help="default: text")


def run(arguments: argparse.Namespace) -> int:
    render = RENDERERS[arguments.output]
    if arguments.against is not None:
        outcomes = [_against(arguments.against, file, arguments.format) for file in arguments.files]
        render = as_json_of_many if arguments.output == "json" else render
    elif len(arguments.files) == 2:
        outcomes = [_pair(arguments.files[0], arguments.files[1], arguments.format)]
    else:
        raise RefusedError("usage", "give two files, PARENT and CHILD, or --against REV and any number of files")

    for outcome in outcomes:
        if outcome.report is None:
            for file, error in outcome.errors:
                print(f"pilot: {file}: {error} ({error.rule})", file=sys.stderr)
    # A terminal has just shown those, and one pair's JSON is only ever a verdict.
    is_listed = render not in (as_text, as_json)
    if shown := [outcome for outcome in outcomes if outcome.report is not None or is_listed]:
        print(render(shown))
    return EXIT_CODES[worst_verdict(outcomes)]


@contextmanager
def _without_collecting() -> Iterator[None]:
    """All that is read of a file lives until it is judged, and the collector would walk it again each time it grew."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_without_collecting()
def _pair(parent_file: str, child_file: str, file_format: str | None) -> FileCheck:
    reading = parent_file
    try:
        parent = read_definition(load_source(Path(parent_file)), file_format, parent_file)
        reading = child_file
        child = read_definition(load_source(Path(child_file)), file_format, child_file)
    except RefusedError as refusal:
        return _unreadable(child_file, reading, refusal)
    outcome = _judge(child_file, parent, child)
    in_parent = [(parent_file, error) for error in _id_faults(parent)]
    return replace(outcome, errors=[*in_parent, *outcome.errors])


@_without_collecting()
def _against(revision: str, file: str, file_format: str | None) -> FileCheck:
    try:
        child = read_definition(load_source(Path(file)), file_format, file)
        earlier = read_at_revision(Path(file), revision)
    except RefusedError as refusal:
        return _unreadable(file, file, refusal)
    if earlier is None:
        return replace(_judge(file, None, child), note="first version")
    # Faults in the committed parent only warn, or the commit that mends them could never pass.
    try:
        parent = read_definition(earlier, file_format, file)
    except UnreadableError as refusal:
        outcome = replace(_judge(file, None, child), note="not compared")
        faults = [Finding(refusal.rule, f"the parent is unreadable, so no ids are compared: {refusal.finding}")]
    else:
        outcome = _judge(file, parent, child)
        faults = [Finding(error.rule, f"in the parent, {error}") for error in _id_faults(parent)]
    assert outcome.report is not None
    report = outcome.report.model_copy(update={"warnings": (*outcome.report.warnings, *map(str, faults))})
    return replace(outcome, report=report, warnings=[*outcome.warnings, *faults])


def _id_faults(parent: DefinitionFile) -> tuple[Finding, ...]:
    return parent.check(None).errors if parent.errors else ()


def _judge(file: str, parent: DefinitionFile | None, child: DefinitionFile) -> FileCheck:
    check = child.check(parent.definition if parent else None)
    errors = [(file, error) for error in check.errors]
    return FileCheck(file, check.report, errors, check.warnings, check.advice, child.lines)


def _unreadable(file: str, culprit: str, refusal: RefusedError) -> FileCheck:
    finding = refusal.finding if isinstance(refusal, UnreadableError) else Finding(refusal.rule, refusal.message)
    return FileCheck(file, None, [(culprit, finding)])
