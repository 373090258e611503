"""Turns what a person chose from the upload page's lists into each file's options, and guesses the rest."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pilot.core.errors import RefusedError
from pilot.core.records.statuses import one_word_status
from pilot.core.validation.values import checked_ref
from pilot.formats.reports import ImportOptions, ReportFile
from pilot.formats.reports.glances import MOST_COLUMNS, Column, glance
from pilot.formats.reports.guesses import Pairing, guess_keys, name_for, pairings
from pilot.formats.reports.keys import SCALAR_KEYS, fold, shown
from pilot.formats.reports.run_ids import RunIdTemplate

ROWS_SHOWN = 3
_NAMED = ("fields", "tags")
_COMMON_USES = {
    "": "Leave out",
    "run_id": "Run id",
    "status": "Status",
    "observed_at": "Time it ended",
    "fields": "A field, to compare",
    "tags": "A tag, to split by",
    "duration_ms": "Duration (ms)",
    "attempt_count": "Attempts",
    "trace_id": "The system's own id",
    "automation_id": "Automation",
    "project_id": "Project",
}
USES = _COMMON_USES | {key: key.replace("_", " ").capitalize() for key in SCALAR_KEYS if key not in _COMMON_USES}
_REQUIRED = {
    "side": "the side",
    "project_id": "a project",
    "automation_id": "an automation",
    "status": "the column with the status",
    "run_id": "a column with the run id",
}


@dataclass(frozen=True)
class ChosenColumn:
    """It holds only screened values. A cell that may not be shown is None."""

    id: str
    label: str
    cells: list[str | None]
    use: str
    name: str  # as a field or a tag
    is_typed: bool  # --map names it


@dataclass
class Choices:
    options: list[ImportOptions] = field(default_factory=list)  # for each file
    columns: list[ChosenColumn] = field(default_factory=list)
    pairings: dict[str, str] = field(default_factory=dict)  # labels, by template
    pair_by: str = ""
    needed: list[str] = field(default_factory=list)  # the options that these files call for
    lacking: list[str] = field(default_factory=list)  # in words, if no file can be read yet


def choose(files: Sequence[ReportFile], typed: ImportOptions, form: Mapping[str, str]) -> Choices:
    """Typed options come first, then the lists, then guesses. A column's choice holds for every file that has it."""
    tables, choices = [glance(file, typed) for file in files], Choices()
    decided = {fold(name): key for name, key in typed.renames.items()}
    by_typing, listed = set(decided), dict[str, Column]()
    for table in tables:
        for column in table:
            if len(listed) < MOST_COLUMNS:
                listed.setdefault(fold(column.name), column)
        _decide([column for column in table if fold(column.name) in listed], decided, typed, form)
    choices.columns = [_shown(column, decided[name], is_typed=name in by_typing) for name, column in listed.items()]
    keys = [{column.name: decided.get(fold(column.name), "") for column in table} for table in tables]
    ways = [pairings(table, own, typed.date_order) for table, own in zip(tables, keys, strict=True) if table]
    if ways and not typed.run_id:
        _choose_pairing(choices, ways, all("run_id" in own.values() for own in keys if own), form.get("pair_by"))
    template = typed.run_id or (RunIdTemplate(choices.pair_by) if choices.pair_by else None)
    lacking = []
    for own in keys:
        renames = {name: key for name, key in own.items() if fold(name) in listed} | dict(typed.renames)
        choices.options.append(replace(typed, renames=renames, run_id=template) if own else typed)
        has = {*own.values(), *typed.defaults, *(["run_id"] if template else [])}
        lacking.append([words for key, words in _REQUIRED.items() if own and key not in has] + _repeated(own))
    choices.lacking = min(lacking, key=len)
    times = [column for table in tables for column in table if decided.get(fold(column.name)) == "observed_at"]
    times += [way.column for own in ways for way in own if way.template == choices.pair_by]
    choices.needed += ["timezone"] * (bool(choices.pair_by) or any(column.lacks_zone for column in times))
    choices.needed += ["date_order"] * any(column.lacks_date_order for column in times)
    return choices


def _repeated(keys: Mapping[str, str]) -> list[str]:
    repeated = [key for key, columns in Counter(keys.values()).items() if key and columns > 1]
    return [f"only one column as “{USES.get(key) or shown(key, 'that name')}”" for key in repeated]


def _decide(columns: list[Column], decided: dict[str, str], typed: ImportOptions, form: Mapping[str, str]) -> None:
    for column in columns:
        if (key := _chosen_key(column, form)) is not None:
            decided.setdefault(fold(column.name), "" if key in typed.renames.values() else key)
    taken = {decided.get(fold(column.name), "") for column in columns} | set(typed.renames.values())
    undecided = [column for column in columns if fold(column.name) not in decided]
    guesses = guess_keys(undecided, taken)
    for column in undecided:
        use, _, name = guesses[column.name].partition(".")
        decided.setdefault(fold(column.name), f"{use}.{_safe_name(name, column)}" if name else use)


def _safe_name(name: str, column: Column) -> str:
    try:
        return checked_ref(one_word_status(name))
    except RefusedError:
        return name_for(column)


def _chosen_key(column: Column, form: Mapping[str, str]) -> str | None:
    use, input_name = form.get(f"use_{_id(column)}"), f"name_{_id(column)}"
    if use not in _NAMED:
        return use if use in USES else None
    try:
        return f"{use}.{checked_ref(one_word_status(form.get(input_name, '').strip()) or name_for(column))}"
    except RefusedError as refusal:
        raise RefusedError(refusal.rule, refusal.message, input_name) from None


def _choose_pairing(choices: Choices, ways: list[list[Pairing]], has_ids: bool, wanted: str | None) -> None:
    """Only a way that every file has is offered."""
    shared = set.intersection(*({way.template for way in own} for own in ways))
    offered = [way for way in ways[0] if way.template in shared]
    choices.pairings = {"": "The column chosen as Run id"} if has_ids else {}
    choices.pairings |= {way.template: way.label for way in offered}
    if wanted is not None and wanted in choices.pairings:
        choices.pair_by = wanted
    elif offered and not has_ids:
        choices.pair_by = next((way for way in offered if way.tells_rows_apart), offered[0]).template


def _shown(column: Column, key: str, *, is_typed: bool) -> ChosenColumn:
    use, _, name = key.partition(".")
    cells = [column.shown_cell(row, key) for row in range(ROWS_SHOWN)]
    return ChosenColumn(_id(column), column.label, cells, use, _safe_name(name, column), is_typed)


def _id(column: Column) -> str:
    """A choice follows its column into a mended file, wherever it stands there."""
    return hashlib.sha256(fold(column.name).encode(errors="replace")).hexdigest()[:10]
