"""A file or a pipe that is read twice: once to survey it, and once to load it. Nothing is copied to disk."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import IO, Any, NamedTuple, TextIO

from pilot.core.errors import Problem
from pilot.formats.errors import UnreadableError
from pilot.formats.reports.keys import shown

_HEAD_BYTES = 2**20
_BINARY_KINDS = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a workbook or an archive; save the sheet as CSV, or unpack it",
    (b"\x1f\x8b",): "is compressed; unpack it first",
}


class Row(NamedTuple):
    """A record, or the reason that there is none, with the line on which it begins."""

    line: int
    content: dict[str, Any] | Problem
    names: dict[str, Any] | None = None  # of a refused row: its run and side, where they could be read


def label_for(name: str) -> str:
    """How messages name a file: without its folder."""
    return shown(PurePath(name).name, "the file") if name else "standard input"


class ReportFile:
    """`name` is empty for a pipe that has none. Of a pipe, only the first mebibyte can be surveyed."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.path = PurePath(name)
        self.label = label_for(name)
        self.position = 0
        """How many bytes have been read in the pass under way."""
        self._stream = stream
        self._head = stream.read(_HEAD_BYTES)
        self._is_all_head = len(self._head) < _HEAD_BYTES
        self.is_surveyed_whole = self._is_all_head or stream.seekable()
        self._rest_at = stream.tell() if stream.seekable() else None

    def beginning(self, encoding: str) -> str:
        """The text of the first mebibyte, for telling formats apart."""
        for signatures, advice in _BINARY_KINDS.items():
            if self._head.startswith(signatures):
                raise UnreadableError("not_text", advice)
        with self.text(encoding, head_only=True) as text:
            beginning = text.read()
        if "\0" in beginning[:4]:
            raise _wrong_encoding(encoding)
        return beginning

    @contextmanager
    def text(self, encoding: str, *, head_only: bool = False) -> Iterator[TextIO]:
        """The text from its start, with every kind of line end read as a newline. `encoding` may be empty."""
        if self._rest_at is not None:
            self._stream.seek(self._rest_at)
        self.position = 0
        is_cut = head_only and not self._is_all_head
        raw = _Rejoined(self, self._head, io.BytesIO() if head_only or self._is_all_head else self._stream)
        try:
            # A cut may fall inside a character. The pass over the whole text is strict.
            errors = "ignore" if is_cut else "strict"
            yield io.TextIOWrapper(io.BufferedReader(raw, 2**16), encoding or json.detect_encoding(self._head), errors)
        except UnicodeError:
            raise _wrong_encoding(encoding) from None


class _Rejoined(io.RawIOBase):
    def __init__(self, file: ReportFile, head: bytes, rest: IO[bytes]) -> None:
        self._file = file
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        self._file.position += len(data)
        return len(data)


def _wrong_encoding(encoding: str) -> UnreadableError:
    tried = "in the encoding that was named" if encoding else "UTF-8"
    return UnreadableError(
        "invalid_encoding",
        f"is not {tried}; save it as UTF-8, or name its encoding: --encoding cp1252 for most of what Excel saves as "
        "CSV",
    )
