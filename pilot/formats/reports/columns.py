"""Decides what each column of a file is for."""

from collections.abc import Sequence

from pilot.formats.reports.keys import FIELD_PREFIX, NESTED_KEYS, RUN_KEYS, fold, key_for, shown
from pilot.formats.reports.near_misses import near_miss
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.run_ids import START_NAMES

START_COLUMNS = ("start", "startedat", "starttime", "startdate", "started", "date")
_ID_KEYS = (*RUN_KEYS, "claim_id", "runner_id", "input_ref")
_FLAGS = {"side": "--side", "project_id": "--project", "automation_id": "--automation"}


class ColumnMap:
    """`columns` are a table's headers, or the keys of a JSON record, which may also hold lists and `fields`."""

    def __init__(self, columns: Sequence[str], options: ImportOptions, *, allows_nested: bool = False) -> None:
        self._options = options
        self._columns = {fold(column): column for column in columns}
        self.by_key: dict[str, str] = {}
        """The column that fills each key."""
        self.repeated: list[str] = []
        renames = {fold(column): key for column, key in options.renames.items()}
        for column in columns:
            key = renames.get(fold(column))
            if key is None:
                key = column if allows_nested and column in NESTED_KEYS else key_for(column)
                if key and key in renames.values() and any(renames.get(name) == key for name in self._columns):
                    continue  # a column that was mapped to this key takes its place
            if key in self.by_key:
                self.repeated.append(shown(key, FIELD_PREFIX + "NAME"))
            elif key:
                self.by_key[key] = column

        self._start = next((self._columns[name] for name in START_COLUMNS if name in self._columns), None)
        self._by_name = {fold(key): column for key, column in self.by_key.items()} | self._columns
        names = options.run_id.names if options.run_id else {}
        self.in_template = {name: found for name in names if (found := self._column_named(name))}
        """The column behind each name in the run id's template."""
        self.starts = {name for name in names if name in START_NAMES and name not in self._columns}
        dated = self.starts | (options.run_id.formatted_names if options.run_id else set())
        self.run_id_times = {column for name, column in self.in_template.items() if name in dated}
        observed = {self.by_key["observed_at"]} if "observed_at" in self.by_key else set()
        if self.starts - self.in_template.keys():
            self.run_id_times |= observed
        self.times = self.run_id_times | observed
        self.ids = {*self.in_template.values(), *(self.by_key[key] for key in _ID_KEYS if key in self.by_key)}
        self.numbers = [c for key, c in self.by_key.items() if key == "duration_ms" or key.startswith(FIELD_PREFIX)]
        self.kept = dict.fromkeys(self.in_template.values(), "run_id")
        """Each column that is read, with the field that its refusals name."""
        self.kept |= {column: key.partition(".")[0] for key, column in self.by_key.items()}
        self.dropped = [column for column in columns if column and column not in self.kept]
        self.unasked = [column for column in self.dropped if fold(column) not in renames]
        """Dropped, though no --map says so."""

    def _column_named(self, name: str) -> str | None:
        return self._by_name.get(name) or (self._start if name in START_NAMES else None)

    def header_problems(self) -> list[str]:
        """What is missing for rows to be read by these columns, each with its remedy."""
        options, has = self._options, self.by_key.keys() | self._options.defaults.keys()
        problems = [
            f"has no column named {shown(column, 'as given')}, which --map names"
            for column, key in options.renames.items()
            if key and fold(column) not in self._columns and key not in self.by_key
        ]
        if options.run_id:
            problems += [
                f"has no column named {spelling}, which --run-id names"
                for name, spelling in options.run_id.names.items()
                if name not in self.in_template
                and name not in map(fold, options.defaults)
                and not (name in START_NAMES and "observed_at" in has)
            ]
        elif "run_id" not in has:
            problems.append(
                "has no run_id column; name one with --map COLUMN=run_id, or build it with --run-id TEMPLATE"
            )
        if "status" not in has:
            problems.append("has no status column; name one with --map COLUMN=status")
        return problems

    def load_problems(self) -> list[str]:
        has = self.by_key.keys() | self._options.defaults.keys()
        return [
            *(f"has more than one column for {key}; rename or remove all but one" for key in self.repeated),
            *(
                f"has a column {shown(column, 'with no safe name')}, which {advice}"
                for column in self.unasked
                if (advice := near_miss(column, has))
            ),
            *(f"has no {key} column; give one value with {flag}" for key, flag in _FLAGS.items() if key not in has),
        ]


def advice_for_missing(key: str) -> str:
    return f"is required; give it in the file, or with {_FLAGS[key]}" if key in _FLAGS else "is required"
