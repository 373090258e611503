"""When a web process collects garbage."""

import gc
from typing import Any

from django.core.signals import request_started

_BYTES_BETWEEN_COLLECTIONS = 2 * 2**20
_received = 0


def tune_garbage_collection() -> None:
    """Call it once everything is imported.

    A batch of reports is tens of thousands of objects with no cycle among them. By default, the collector walks them
    every 700, and every so often all the loaded code too, which holds up each page for tens of milliseconds.
    """
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 5, 5)
    request_started.connect(_weigh)


def _weigh(environ: dict[str, Any], **_: Any) -> None:
    """A finished request is a small cycle that holds its whole body, and the collector counts objects, not bytes."""
    global _received
    length = environ.get("CONTENT_LENGTH") or ""
    _received += int(length) if length.isdecimal() else 0
    if _received > _BYTES_BETWEEN_COLLECTIONS:
        _received = 0
        gc.collect()
