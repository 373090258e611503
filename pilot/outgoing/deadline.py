"""Threads for work that cannot be interrupted, such as a name lookup or a user's code. None holds up an exit."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, work: Callable[[], T]) -> T:
    """What `work` returns or raises, or else TimeoutError. Late work is left to end on a thread of its own."""
    return started(work).result(seconds)


def started(work: Callable[[], T]) -> Future[T]:
    ending: Future[T] = Future()

    def run() -> None:
        try:
            ending.set_result(work())
        except BaseException as raised:
            ending.set_exception(raised)

    threading.Thread(target=run, daemon=True).start()  # a pool's thread would hold up the process's exit
    return ending


def side_by_side(works: Sequence[Callable[[], T]], at_once: int) -> list[T]:
    """Their results, in order. Once one has raised, no more are begun."""
    waiting = deque(enumerate(works))
    results: dict[int, T] = {}

    def take_turns() -> None:
        while True:
            try:
                place, work = waiting.popleft()
            except IndexError:
                return
            try:
                results[place] = work()
            except BaseException:
                waiting.clear()
                raise

    for ending in wait([started(take_turns) for _ in range(min(at_once, len(works)))]).done:
        ending.result()
    return [results[place] for place in range(len(works))]
