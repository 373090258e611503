"""Counts what became of each record, and logs each kind of trouble once."""

import logging
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from pilot.core.errors import Problem

logger = logging.getLogger("pilot.client")

SERVER_DOWN, LEFT_IN_SPOOL = "server down", "left in spool"  # the topics of warnings by which nothing is lost

_MAX_RULES = 100


@dataclass(frozen=True, slots=True)
class Stats:
    """This process's records: stored by the server, still waiting, and given up on, by rule.

    `left_out` counts the summaries and tags that were taken out of records, by rule.
    """

    sent: int
    queued: int
    dropped: dict[str, int]
    left_out: dict[str, int] = field(default_factory=dict)


class StatsCounter:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._sent = 0
        self._dropped: Counter[str] = Counter()
        self._left_out: Counter[str] = Counter()
        self._logged: set[str] = set()

    def sent(self, count: int) -> None:
        with self._lock:
            self._sent += count

    def dropped(self, problem: Problem, count: int = 1) -> None:
        with self._lock:
            # The server names rules too, so their number is not ours to trust.
            rule = problem.rule if problem.rule in self._dropped or len(self._dropped) < _MAX_RULES else "other"
            self._dropped[rule] += count
        self.warn_once(rule, "pilot dropped a record: %s. Further drops by this rule are only counted.", problem)

    def left_out(self, problem: Problem) -> None:
        with self._lock:
            self._left_out[problem.rule] += 1
        self.warn_once(f"left_out {problem.rule}", "pilot left out part of a record, and kept the rest: %s.", problem)

    def warn_once(self, topic: str, message: str, *arguments: object) -> None:
        with self._lock:
            if topic in self._logged:
                return
            self._logged.add(topic)
        with suppress(Exception):  # the handlers and filters are the runner's, and may raise
            logger.warning(message, *arguments, extra={"topic": topic})

    def stats(self, queued: int) -> Stats:
        with self._lock:
            return Stats(self._sent, queued, dict(self._dropped), dict(self._left_out))
