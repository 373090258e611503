"""Posts bodies that are encoded already, so that the sender costs the machine little."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks.site import Site


def rate(site: Site, route: str, bodies: Sequence[bytes], senders: int = 1) -> float:
    """Records accepted a second. Each sender keeps one connection, and any refusal or error ends the benchmark."""
    remaining = iter(bodies)

    def send(_: int) -> int:
        with closing(site.connect()) as connection:
            return sum(site.send(route, body, over=connection) for body in remaining)

    with ThreadPoolExecutor(senders) as threads:
        started = time.perf_counter()
        return sum(threads.map(send, range(senders))) / (time.perf_counter() - started)


def warm_up(site: Site, route: str, bodies: Sequence[bytes]) -> None:
    """A connection for each, so that every web process gets some."""
    for body in bodies:
        site.send(route, body)
