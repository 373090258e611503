"""The report formats. Each is one module with a `FormatReader`, and one entry here."""

from pilot.formats.reports.readers import csv, json, jsonl, temporal
from pilot.formats.reports.readers.base import FormatReader

# In the order that they are tried. CSV takes whatever is left, so it stays last.
_READERS: dict[str, type[FormatReader]] = {
    "temporal": temporal.TemporalReader,
    "jsonl": jsonl.JsonLinesReader,
    "json": json.JsonReader,
    "csv": csv.CsvReader,
}
FORMATS = {name: _READERS[name].title for name in sorted(_READERS)}
"""Each choice of `--format`, with its title."""


def choose_reader(beginning: str, suffix: str, wanted: str) -> type[FormatReader]:
    if not wanted:
        return _recognize(beginning, suffix)
    by_content = _recognize(beginning, "")
    return by_content if by_content.refines == wanted else _READERS[wanted]


def _recognize(beginning: str, suffix: str) -> type[FormatReader]:
    return next(reader for reader in _READERS.values() if reader.recognizes(beginning.lstrip(), suffix.lower()))
