"""The keys that a column can fill, and how a header is matched to one."""

import re
import unicodedata

from pilot.core.records import SafeAutomationRunRef
from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import REF_LISTS
from pilot.core.validation.leaks import find_leak

RUN_KEYS = tuple(SafeAutomationRunRef.model_fields)
NESTED_KEYS = ("steps", "fields", "tags", *REF_LISTS)
SCALAR_KEYS = (*RUN_KEYS, *(key for key in Observation.model_fields if key not in ("run", *NESTED_KEYS)))
FIELD_PREFIX, TAG_PREFIX = "fields.", "tags."

_FIELD = re.compile(r"\s*(fields|tags)\s*\.\s*(\S.*?)\s*", re.IGNORECASE | re.DOTALL)
_FILLER = re.compile(r"[\s_\ufeff-]+")
_LONGEST_SHOWN = 60


def fold(header: str) -> str:
    """`Run ID`, `run_id` and `runId` fold to the same text."""
    return _FILLER.sub("", unicodedata.normalize("NFC", header)).casefold()


_BY_FOLDED = {fold(key): key for key in SCALAR_KEYS} | {fold(f"run.{key}"): key for key in RUN_KEYS}


def key_for(header: str) -> str | None:
    """A scalar key, `fields.NAME`, `tags.NAME`, or None for a column that pilot does not know."""
    if found := _FIELD.fullmatch(header):
        prefix, name = found[1], "_".join(found[2].split())
        # Field names are compared exactly, so `fields.rowCount` keeps its case. `Fields.Rows` was restyled whole.
        is_restyled = not prefix.islower() and (name.isupper() or name.istitle())
        return f"{prefix.lower()}.{name.lower() if is_restyled else name}"
    return _BY_FOLDED.get(fold(header))


def shown(name: str, otherwise: str) -> str:
    """A column's or a file's name for a message, unless the name itself is something that may not be repeated."""
    return name if name and len(name) <= _LONGEST_SHOWN and name.isprintable() and not find_leak(name) else otherwise
