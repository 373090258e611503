"""The definition formats, told apart by content.

A reader is a module with `SHAPE` (what it looks for, in words), `recognizes(document)` and `read(parsed, builder)`.
"""

from pilot.core.stepids.definitions import DefinitionFormat
from pilot.formats.definitions.readers import argo, asl, bpmn, github_actions, native
from pilot.formats.definitions.tree import Parsed
from pilot.formats.errors import UnreadableError

# In the order that they are tried. A native file may hold any other key, so `steps` outranks `States` and `jobs`.
READERS = {
    DefinitionFormat.BPMN: bpmn,
    DefinitionFormat.ARGO: argo,
    DefinitionFormat.NATIVE: native,
    DefinitionFormat.ASL: asl,
    DefinitionFormat.GITHUB_ACTIONS: github_actions,
}


def choose_format(parsed: Parsed, wanted: str | None) -> DefinitionFormat:
    if wanted and wanted not in READERS:
        raise UnreadableError("unknown_format", f"the format must be one of {', '.join(DefinitionFormat)}")
    candidates = [DefinitionFormat(wanted)] if wanted else list(READERS)
    for candidate in candidates:
        if any(map(READERS[candidate].recognizes, parsed.documents)):
            return candidate
    shapes = "; or ".join(f"{READERS[candidate].SHAPE} ({candidate})" for candidate in candidates)
    raise UnreadableError("unknown_format", f"is not a workflow definition; expected {shapes}")
