"""Workflow definitions: `syntaxes` parses a file's text, and one of `readers` finds the steps in it."""

import json
import re
from pathlib import Path

from pilot.core.stepids.definitions import DefinitionFormat
from pilot.formats.definitions.builder import DefinitionBuilder, DefinitionFile
from pilot.formats.definitions.readers import READERS, choose_format
from pilot.formats.definitions.syntaxes import parse
from pilot.formats.definitions.tree import MAX_BYTES, is_null, line_of
from pilot.formats.errors import UnreadableError

__all__ = ["MAX_BYTES", "DefinitionFile", "UnreadableError", "decode_source", "load_source", "read_definition"]

_DECLARED_ENCODING = re.compile(
    rb"""\s*+<\?xml[^>]{0,80}?encoding=["'](iso-8859-(?:15|[1-9])|windows-125[0-8])["']""", re.I
)


def read_definition(source: str | bytes, file_format: str | None = None, filename: str = "") -> DefinitionFile:
    """Raises UnreadableError. Faults in the ids do not raise: they are the result's `errors`."""
    parsed = parse(decode_source(source), filename)
    parsed.documents = [document for document in parsed.documents if not is_null(document)]
    if not parsed.documents:
        raise UnreadableError("empty", "is empty")
    found = choose_format(parsed, file_format)
    if found is not DefinitionFormat.ARGO and len(parsed.documents) > 1:
        cause = "holds a second document; only Argo files may have several"
        raise UnreadableError("several_documents", cause, line=line_of(parsed.documents[1]))
    builder = DefinitionBuilder()
    READERS[found].read(parsed, builder)
    return builder.finish(found, parsed.syntax)


def load_source(path: Path) -> bytes:
    """Reads no further than it takes to know that a file is too large."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UnreadableError("unreadable_file", f"cannot be read: {error.strerror}") from None


def decode_source(source: str | bytes) -> str:
    data = source.encode(errors="surrogatepass") if isinstance(source, str) else source
    if len(data) > MAX_BYTES:
        raise UnreadableError("too_large", f"is larger than {MAX_BYTES // 2**20} MiB")
    declared = _DECLARED_ENCODING.match(source) if isinstance(source, bytes) else None
    try:
        return data.decode(declared[1].decode() if declared else json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    cause = "is not in the encoding that it declares" if declared else "is not UTF-8; save it as UTF-8"
    raise UnreadableError("invalid_encoding", cause, line=line)
