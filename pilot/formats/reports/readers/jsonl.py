"""JSON Lines: the records of JSON, one a line."""

import io
import re
from collections.abc import Iterator
from typing import TextIO

from pilot.core.errors import Problem, RefusedError
from pilot.core.records.reports import MAX_BODY_BYTES
from pilot.formats.reports.files import Row
from pilot.formats.reports.readers.json import JsonReader, object_row
from pilot.formats.wire import parse_json

_ONE_OBJECT_A_LINE = re.compile(r"^\{.*\}[ \t]*$", re.MULTILINE)


class JsonLinesReader(JsonReader):
    title = "JSON Lines"
    refines = "json"  # read this way, a broken line costs only itself

    @staticmethod
    def recognizes(beginning: str, suffix: str) -> bool:
        if suffix in (".jsonl", ".ndjson"):
            return not beginning.startswith("[")
        if not JsonReader.recognizes(beginning, suffix) or beginning.startswith(("[", "{\n")):
            return False
        first_lines = "\n".join(beginning.split("\n", 3)[:3])
        return bool(_ONE_OBJECT_A_LINE.search(first_lines))

    @staticmethod
    def glance(beginning: str) -> Iterator[Row]:
        return _read_lines(io.StringIO(beginning))

    def rows(self, text: TextIO) -> Iterator[Row]:
        return _read_lines(text)


def _read_lines(text: TextIO) -> Iterator[Row]:
    number = 0
    while line := text.readline(MAX_BODY_BYTES):
        number += 1
        if len(line) == MAX_BODY_BYTES:
            while line and not line.endswith("\n"):
                line = text.readline(MAX_BODY_BYTES)
            yield Row(number, Problem(None, "too_large", f"is longer than {MAX_BODY_BYTES // 2**20} MiB"))
        elif line := line.removeprefix("\ufeff").strip():
            try:
                yield object_row(number, parse_json(line))
            except RefusedError as refusal:
                yield Row(number, Problem(None, refusal.rule, refusal.message.replace("line 1, ", "")))
