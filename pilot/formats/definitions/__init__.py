"""Workflow definitions in five formats, told apart by content.

A reader is a module with `SHAPE` (what it looks for, in words), `recognizes(document)` and `read(parsed, draft)`.
"""

import json
import re
from pathlib import Path

from pilot.core.stepids.definitions import DefinitionFormat
from pilot.formats.definitions import argo, asl, bpmn, github_actions, native
from pilot.formats.definitions.draft import DefinitionFile, Draft
from pilot.formats.definitions.json_syntax import parse_json_definition
from pilot.formats.definitions.toml_syntax import parse_toml
from pilot.formats.definitions.tree import MAX_BYTES, Parsed, UnreadableError, is_null, line_of, unreadable
from pilot.formats.definitions.xml_syntax import parse_xml
from pilot.formats.definitions.yaml_syntax import parse_yaml

__all__ = ["MAX_BYTES", "DefinitionFile", "UnreadableError", "decode_source", "load_source", "read_definition"]

# In the order that they are tried. A native file may hold any other key, so `steps` outranks `States` and `jobs`.
_READERS = {
    DefinitionFormat.BPMN: bpmn,
    DefinitionFormat.ARGO: argo,
    DefinitionFormat.NATIVE: native,
    DefinitionFormat.ASL: asl,
    DefinitionFormat.GITHUB_ACTIONS: github_actions,
}
_XML = re.compile(r"\s*+<(?!<)")
_DECLARED_ENCODING = re.compile(
    rb"""\s*+<\?xml[^>]{0,80}?encoding=["'](iso-8859-(?:15|[1-9])|windows-125[0-8])["']""", re.I
)
_JSON = re.compile(r'\s*+\{\s*+["}]')
_TOML = re.compile(r"""(?:\s++|#.*+)*+(?:\[\[?[\w. "'-]++\]|[\w. \t"'-]++=)""")


def read_definition(source: str | bytes, file_format: str | None = None, filename: str = "") -> DefinitionFile:
    """Raises UnreadableError. Faults in the ids do not raise: they are the result's `errors`."""
    parsed = _parse(decode_source(source), filename)
    parsed.documents = [document for document in parsed.documents if not is_null(document)]
    if not parsed.documents:
        raise unreadable("empty", "is empty")
    found = _choose_format(parsed, file_format)
    if found is not DefinitionFormat.ARGO and len(parsed.documents) > 1:
        cause = "holds a second document; only Argo files may have several"
        raise unreadable("several_documents", cause, line_of(parsed.documents[1]))
    draft = Draft()
    _READERS[found].read(parsed, draft)
    return draft.finish(found, parsed.syntax)


def load_source(path: Path) -> bytes:
    """Reads no further than it takes to know that a file is too large."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise unreadable("unreadable_file", f"cannot be read: {error.strerror}") from None


def decode_source(source: str | bytes) -> str:
    data = source.encode(errors="surrogatepass") if isinstance(source, str) else source
    if len(data) > MAX_BYTES:
        raise unreadable("too_large", f"is larger than {MAX_BYTES // 2**20} MiB")
    declared = _DECLARED_ENCODING.match(source) if isinstance(source, bytes) else None
    try:
        return data.decode(declared[1].decode() if declared else json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    cause = "is not in the encoding that it declares" if declared else "is not UTF-8; save it as UTF-8"
    raise unreadable("invalid_encoding", cause, line)


def _parse(text: str, filename: str) -> Parsed:
    if _XML.match(text):
        return parse_xml(text)
    if _TOML.match(text):
        return parse_toml(text)
    if _JSON.match(text):
        try:
            return parse_json_definition(text)
        except UnreadableError:
            if not filename.lower().endswith((".yaml", ".yml")):  # YAML's flow style can begin as JSON does
                raise
    return parse_yaml(text)


def _choose_format(parsed: Parsed, wanted: str | None) -> DefinitionFormat:
    if wanted and wanted not in _READERS:
        raise unreadable("unknown_format", f"the format must be one of {', '.join(DefinitionFormat)}")
    candidates = [DefinitionFormat(wanted)] if wanted else list(_READERS)
    for candidate in candidates:
        if any(map(_READERS[candidate].recognizes, parsed.documents)):
            return candidate
    shapes = "; or ".join(f"{_READERS[candidate].SHAPE} ({candidate})" for candidate in candidates)
    raise unreadable("unknown_format", f"is not a workflow definition; expected {shapes}")
