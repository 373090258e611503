"""OTLP/HTTP: reads the spans that are runs and steps, and writes the answers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pilot.formats.traces import json, protobuf
from pilot.formats.traces.sent import SentSpan


class Encoding(NamedTuple):
    media_type: str
    spans: Callable[[bytes], Iterator[SentSpan]]
    success: Callable[[int, str], bytes]  # of the spans that were rejected, and why
    failure: Callable[[str], bytes]


JSON = Encoding("application/json", json.spans, json.success, json.failure)
PROTOBUF = Encoding("application/x-protobuf", protobuf.spans, protobuf.success, protobuf.failure)


def encoding_of(content_type: str) -> Encoding | None:
    media_type = content_type.partition(";")[0].strip().lower()
    return next((encoding for encoding in (JSON, PROTOBUF) if encoding.media_type == media_type), None)
