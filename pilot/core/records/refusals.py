"""What may be kept of an observation that is refused: which side of which run it was for, and the rule."""

import re
from typing import Any, NamedTuple

from pilot.core.errors import RefusedError
from pilot.core.records.keys import RunKey
from pilot.core.records.vocabulary import Side
from pilot.core.validation.values import checked_ref

_NAMES = ("project_id", "automation_id", "run_id")
_RULE = re.compile(r"[a-z_]{1,40}")


class RunSide(NamedTuple):
    key: RunKey
    side: str


def side_named_by(record: Any, side: str = "") -> RunSide | None:
    """None unless all four names are valid. `side` is that of the whole request."""
    if not isinstance(record, dict) or not isinstance(run := record.get("run"), dict):
        return None
    own_side = record.get("side") or side
    if own_side not in tuple(Side) or side not in ("", own_side):
        return None
    try:
        project, automation, run_id = (checked_ref(run[key] if isinstance(run.get(key), str) else "") for key in _NAMES)
    except RefusedError:
        return None
    return RunSide((project, automation, run_id), str(own_side))


def refused_row(record: Any, rule: str) -> dict[str, Any]:
    """Stands in, among an import's rows, for one that was refused before it reached the server."""
    if (named := side_named_by(record)) is None:
        return {"refused": rule}
    return {"refused": rule, "run": dict(zip(_NAMES, named.key, strict=True)), "side": named.side}


def refusal_in(row: Any) -> RefusedError | None:
    rule = row.get("refused") if isinstance(row, dict) else None
    return RefusedError(rule, "was refused as it was read") if isinstance(rule, str) and _RULE.fullmatch(rule) else None
