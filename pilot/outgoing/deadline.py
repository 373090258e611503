"""One deadline for work that cannot be interrupted, such as a name lookup or a user's code."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, work: Callable[[], T]) -> T:
    """What `work` returns or raises, or else TimeoutError. Late work is left to end on a thread of its own."""
    ending: Future[T] = Future()

    def run() -> None:
        try:
            ending.set_result(work())
        except BaseException as raised:
            ending.set_exception(raised)

    threading.Thread(target=run, daemon=True).start()  # a pool's thread would hold up the process's exit
    return ending.result(seconds)
