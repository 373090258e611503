"""Whether a compared pair could have shown a difference at all: its outputs, and whether it is one report twice."""

import zlib
from collections.abc import Iterable
from decimal import Context

from pilot.core.comparison.differences import exact_number
from pilot.core.comparison.judge import DERIVED_REF_LISTS, Judge, Report
from pilot.core.records.vocabulary import REF_LISTS, Origin

_EXACT = Context(prec=100)  # as many digits as a field's number may have


def output_hash(current: Report, shadow: Report, judge: Judge) -> int | None:
    """16 bits of the current side's fields and refs, less what rules ignore. None if that leaves nothing."""
    document, is_derived = current.document, shadow.origin == Origin.DERIVED
    # No difference shows that a shadow which succeeded lacks a value that varies, so it is no output then.
    lacking = _lacking(shadow, judge.varying) if judge.varying and judge.is_success(shadow) else ()
    outputs = [
        f"{key}={_spelled(value)}"
        for key, value in ({} if is_derived else document.get("fields", {})).items()
        if value not in (None, "") and key not in lacking and not judge.ignores("fields", key)
    ]
    for name in DERIVED_REF_LISTS if is_derived else REF_LISTS:
        if name in document and name not in lacking and not judge.ignores(name):
            outputs += [name, *sorted(document[name])]
    return zlib.crc32("\n".join(outputs).encode()) & 0xFFFF if outputs else None


def _lacking(report: Report, names: Iterable[str]) -> list[str]:
    values = report.document.get("fields", {}) | {name: name for name in REF_LISTS if name in report.document}
    return [name for name in names if values.get(name) in (None, "")]


def _spelled(value: object) -> str:
    """0, 0.0 and "0" are one output."""
    if type(value) is int or (number := exact_number(value)) is None:
        return str(value).lower()
    return format(number.normalize(_EXACT), "f" if 0 <= number.adjusted() < _EXACT.prec else "")


def is_a_copy(current: Report, shadow: Report) -> bool:
    if current.row and shadow.row and current.row.row_digest == shadow.row.row_digest:
        return True
    return current.observed_ns == shadow.observed_ns and current.trace_id == shadow.trace_id != ""
