"""Lets a page go before a batch of reports in the same process. They share one interpreter, and a person waits."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_ITEMS_A_TURN = 20
_LONGEST_WAIT_SECONDS = 0.1  # in one loop, which may hold a lock

_going_first: set[int] = set()  # threads
_changed = threading.Condition()


@contextmanager
def going_first() -> Iterator[None]:
    _going_first.add(threading.get_ident())
    try:
        yield
    finally:
        with _changed:
            _going_first.discard(threading.get_ident())
            _changed.notify_all()


def giving_way(items: Iterable[T]) -> Iterator[T]:
    """The items of a long loop, with a short wait now and then while a page is being made."""
    patience = _LONGEST_WAIT_SECONDS
    for count, item in enumerate(items, 1):
        if _going_first and not count % _ITEMS_A_TURN and patience > 0 and threading.get_ident() not in _going_first:
            started = time.monotonic()
            with _changed:
                _changed.wait_for(lambda: not _going_first, patience)
            patience -= time.monotonic() - started
        yield item
