"""`pilot import`: loads observations from files into the local home, or into a server."""

import argparse
import dataclasses
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from pilot.commands.shared.remote import Server, add_url_argument
from pilot.commands.shared.remote_import import RemoteImport
from pilot.core.errors import RefusedError
from pilot.core.records.vocabulary import Side
from pilot.formats import reports

ALL_STORED, SOME_REJECTED, UNREADABLE = 0, 1, 2

_MAX_REJECTIONS_SHOWN = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    parser.epilog = "Exits 0 if every record was stored, 1 if some were rejected, and 2 if a file was unreadable."
    add("files", nargs="+", metavar="FILE", help="a file, or - for standard input")
    add("--side", choices=[side.value for side in Side], default="", help="leave out only if each record names its own")
    add("--project", default="", help="for records that name no project")
    add("--automation", default="", help="for records that name no automation")
    add("--format", choices=reports.FORMATS, default="", help="default: told by the content")
    add(
        "--map",
        action="append",
        default=[],
        metavar="COLUMN=KEY",
        help="no KEY drops the column; may be repeated",
    )
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="fill a key that is empty; may be repeated")
    for kind in ("field", "tag"):
        told = f"keep a {kind} from a Temporal workflow's result, by a JMESPath; may be repeated"
        add(f"--{kind}", action="append", default=[], metavar="NAME=PATH", help=told)
    add("--run-id", default="", metavar="TEMPLATE", help="build the run id, as in '{job}-{start:%%Y-%%m-%%d}'")
    add(
        "--timezone",
        default="",
        metavar="ZONE",
        help="of times with no offset; UTC, unless --run-id uses them",
    )
    add("--date-order", choices=reports.DATE_ORDERS, default="", help="settles dates such as 01/02/2026")
    add("--decimal-mark", choices=reports.DECIMAL_MARKS, default="", help="settles numbers such as 1,500")
    add("--encoding", default="", help="such as cp1252 (default: UTF-8 or UTF-16)")
    add("--dry-run", action="store_true", help="check the files, and store nothing")
    add("--output", choices=("text", "json"), default="text")
    add_url_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    options = reports.parse_options(**{name: getattr(arguments, name) for name in reports.OPTION_NAMES})
    store = _store(arguments)
    # A million bad rows must not fill the memory. A rejection holds no value of its row, so a file may keep it.
    with tempfile.SpooledTemporaryFile(2**20, "w+", encoding="utf-8") as errors:
        job = _Import(options, store, errors)
        is_whole = job.load_all(arguments.files)
        import_id = getattr(store, "id", None)  # a dry run has none
        if is_whole or job.outcome.total:
            if arguments.output == "json":
                _print_json(job.outcome, import_id, errors)
            else:
                _print_text(job.outcome, import_id, is_dry_run=arguments.dry_run)
    if not is_whole:
        return UNREADABLE
    return SOME_REJECTED if job.outcome.rejected else ALL_STORED


class _Import:
    def __init__(self, options: reports.ImportOptions, store: reports.Store, errors: IO[str]) -> None:
        self.outcome = reports.ImportTotals()
        self._options = options
        self._store = store
        self._saved = reports.SavedParts()
        self._errors = errors
        self._rules: Counter[str] = Counter()
        self._told: set[str] = set()
        console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[records]:,} records"),
            TimeRemainingColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not console.is_terminal,
        )

    def load_all(self, files: list[str]) -> bool:
        """False if a file could not be read, which costs only that file, or if the store failed."""
        is_whole = True
        sizes = [_size(name) for name in files]
        with self._progress:
            task = self._progress.add_task("", total=sum(sizes) or None, records=0)
            self._look_ahead(files)
            done = 0
            for name, size in zip(files, sizes, strict=True):
                label = reports.label_for("" if name == "-" else name)
                self._progress.update(task, description=label)
                try:
                    for position in self._load(name):
                        self._progress.update(task, completed=done + min(position, size), records=self.outcome.total)
                except reports.UnreadableError as refusal:
                    is_whole = False
                    for problem in refusal.problems:
                        self._tell(f"pilot: {label}: {problem}")
                except RefusedError as refusal:
                    self._tell(f"pilot: {refusal}")
                    if self.outcome.total:
                        self._tell("The import stopped part-way. Run it again: what is stored counts as duplicates.")
                    return False
                done += size
        for note in self.outcome.notes():
            self._tell(note)
        if self.outcome.rejected > _MAX_REJECTIONS_SHOWN:
            counts = ", ".join(f"{rule} {count:,}" for rule, count in self._rules.most_common())
            self._tell(f"Rejected, by rule: {counts}. --output json lists every line.")
        return is_whole

    def _look_ahead(self, files: list[str]) -> None:
        """A pipe can be read only once, so it gives its parts to the files that follow it."""
        for name in files if len(files) > 1 else ():
            with suppress(OSError):
                if name != "-" and Path(name).is_file():
                    with Path(name).open("rb") as stream:
                        reports.look_ahead(reports.ReportFile(stream, name), self._options, self._saved)

    def _load(self, name: str) -> Iterator[int]:
        """Yields the position in the file after each batch."""
        with _open(name) as stream:
            file = reports.ReportFile(stream, "" if name == "-" else name)
            reader = reports.Reader(file, self._options, self._saved)
            for rejections in reports.load(reader, self._store, self.outcome):
                for rejection in rejections:
                    self._reject(rejection)
                yield reader.file.position
        for note in reader.notes():
            if note not in self._told:
                self._told.add(note)
                self._tell(f"{reader.file.label}: {note}")

    def _reject(self, rejection: reports.Rejection) -> None:
        self._errors.write(("," if self._rules else "") + json.dumps(dataclasses.asdict(rejection)))
        self._rules[rejection.rule] += 1
        if self._rules.total() <= _MAX_REJECTIONS_SHOWN:
            self._tell(str(rejection))

    def _tell(self, message: str) -> None:
        print(message, file=sys.stderr)  # the progress bar keeps itself below what is printed here


def _size(name: str) -> int:
    try:
        return 0 if name == "-" else Path(name).stat().st_size
    except OSError:
        return 0


def _open(name: str) -> AbstractContextManager[IO[bytes]]:
    try:
        return nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb")
    except IsADirectoryError:
        raise reports.UnreadableError("unreadable", "is a folder; name the files in it, as with *.json") from None
    except OSError as fault:
        raise reports.UnreadableError("unreadable", f"cannot be opened: {fault.strerror}") from None


def _store(arguments: argparse.Namespace) -> reports.Store:
    if arguments.url is not None:
        return RemoteImport(Server(arguments.url), is_dry_run=arguments.dry_run)
    from pilot.config.boot import NoHomeError, boot

    try:
        boot(create=not arguments.dry_run)
    except NoHomeError:
        return reports.check_only
    from pilot.core.actor import LOCAL
    from pilot.sources.stores import LocalImport, check_rows

    return partial(check_rows, LOCAL) if arguments.dry_run else LocalImport(LOCAL)


def _print_json(outcome: reports.ImportTotals, import_id: int | None, errors: IO[str]) -> None:
    sys.stdout.write(f'{{"accepted": {outcome.accepted}, "duplicates": {outcome.duplicates}, "errors": [')
    errors.seek(0)
    sys.stdout.writelines(iter(partial(errors.read, 2**16), ""))
    print(f'], "import_id": {json.dumps(import_id)}}}')


def _print_text(outcome: reports.ImportTotals, import_id: int | None, *, is_dry_run: bool) -> None:
    if is_dry_run:
        print(f"{outcome.accepted:,} valid, {outcome.rejected:,} rejected. Nothing was stored.")
    else:
        print(f"{outcome.accepted:,} stored, {outcome.duplicates:,} already there, {outcome.rejected:,} rejected.")
        if import_id:
            print(f"This is import {import_id}. It can be withdrawn on the Past imports page.", file=sys.stderr)
