"""Reads and writes the table of spans. Whatever writes to it holds `lock_spans`."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from django.db import connection

from pilot.core.comparison.judge import digest_of
from pilot.formats.traces.spans import Kind, Span
from pilot.sources.models import StoredSpan
from pilot.storage import bulk

_LOCK = digest_of(b"pilot.sources.traces")
_ASKED_AT_ONCE = 5000


class Row(NamedTuple):
    span: Span
    id: int
    received_ns: int
    report_digest: int | None
    run_end_ns: int | None


def lock_spans() -> None:
    """Until the transaction ends, and before any other lock. One for all, as a step may name a run of any trace."""
    if connection.vendor == "postgresql":  # on SQLite, the transaction already locks all
        bulk.select("SELECT pg_advisory_xact_lock(%s)", _LOCK)


def name_digest(span: Span) -> int | None:
    return digest_of(" ".join(span.run_name).encode()) if span.run_name else None


def add_spans(spans: Iterable[Span], sender: str, now_ns: int) -> None:
    rows = []
    for span in spans:
        text, run_end_ns = span.as_json(), (span.end_ns or now_ns) if span.kind == Kind.RUN else None
        identity = (span.trace_id, digest_of(text.encode()), span.kind, name_digest(span))
        rows.append((*identity, text, sender, now_ns, span.project, run_end_ns))
    columns = ("trace_id", "digest", "kind", "run_name", "span_json", "sender", "received_ns", "project_ref")
    bulk.insert_new(StoredSpan, (*columns, "run_end_ns"), rows)


def in_traces(trace_ids: Collection[str]) -> list[Row]:
    return list(_rows("trace_id IN ({})", trace_ids))


def runs_named_by(spans: Iterable[Span]) -> list[Row]:
    return list(_rows("run_name IN ({}) AND kind = 'run'", _names_of(spans)))


def steps_named_like(spans: Iterable[Span]) -> list[Row]:
    return list(_rows("run_name IN ({}) AND kind <> 'run'", _names_of(spans)))


def _names_of(spans: Iterable[Span]) -> set[int | None]:
    return {name_digest(span) for span in spans if span.run_name}


def _rows(condition: str, keys: Collection[Any]) -> Iterator[Row]:
    query = f"SELECT span_json, {', '.join(Row._fields[1:])} FROM sources_span WHERE {condition}"
    listed = list(keys)
    for start in range(0, len(listed), _ASKED_AT_ONCE):
        for text, *others in bulk.select(query, listed[start : start + _ASKED_AT_ONCE]):
            yield Row(Span.from_json(text), *others)
