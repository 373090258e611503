"""Empties the spool for `pilot flush`, which has no records of its own."""

from typing import NamedTuple

from pilot.client.outbox import TRIES_AFTER_SERVER_ERROR, Limits, Outbox
from pilot.client.spool import spool_folder
from pilot.client.transport import Transport

_REQUEST_SECONDS = 10


class Flushed(NamedTuple):
    sent: int
    dropped: int
    waiting: int
    for_others: int
    is_finished: bool


def flush_spool(url: str, token: str, timeout: float) -> Flushed:
    """Raises RefusedError without an address or a token."""
    outbox = Outbox(Transport(url, token, _REQUEST_SECONDS), spool_folder(None), Limits(0, 0, 0))
    is_finished = outbox.flush(timeout, tries=TRIES_AFTER_SERVER_ERROR)
    outbox.stop()
    backlog = outbox.backlog
    return Flushed(backlog.delivered, sum(backlog.stats().dropped.values()), *backlog.spooled(), is_finished)
