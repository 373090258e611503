"""A run with very many events, against a short one."""

import json
import time
from collections.abc import Callable, Iterator
from itertools import count, islice
from statistics import median

from benchmarks import workload
from benchmarks.figures import Figure, seconds
from benchmarks.lab import Lab
from benchmarks.senders import warm_up
from benchmarks.site import Site
from benchmarks.workload import Json
from pilot.core.times import HOUR

_SHORT = 52  # events, which fill the run's page as the long one's do
_APART_NS = 10_000_019


def measure(lab: Lab) -> Iterator[Figure]:
    with lab.site() as site:
        site.start()
        yield from _of_one_shape(lab, site, "heartbeats", _heartbeats)
        yield from _of_one_shape(lab, site, "attempts", _attempts)


def _of_one_shape(lab: Lab, site: Site, shape: str, stream: Callable[[Json], Iterator[Json]]) -> Iterator[Figure]:
    sizes, ids = {"long": lab.sizes.records, "short": _SHORT}, {}
    events = {name: stream({"project_id": "live", "automation_id": shape, "run_id": name}) for name in sizes}
    for name, size in sizes.items():
        warm_up(site, "events", workload.bodies(islice(events[name], size)))
        ids[name] = site.value("SELECT MAX(id) FROM runs_run")
    work: dict[str, Callable[[str], object]] = {
        "A run's page": lambda name: site.request(f"/runs/{ids[name]}/"),
        "A page of its events": lambda name: site.request(f"/api/v1/runs/{ids[name]}/events/"),
        "One more event": lambda name: site.send("events", json.dumps(next(events[name])).encode()),
    }
    for title, ask in work.items():
        turns = [[1000 * seconds(ask, name) for name in sizes] for _ in range(lab.sizes.page_samples)]
        long, short = map(median, zip(*turns, strict=True))
        yield Figure(f"{title}, at {sizes['long']:,} events ({shape})", long, " ms", short, f"at {_SHORT}", at_most=1.5)


def _heartbeats(run: Json) -> Iterator[Json]:
    times = count(time.time_ns() - HOUR, _APART_NS)
    claim = workload.events_of(run, next(times))[0]
    yield claim
    for time_ns in times:
        yield claim | {"boundary": "runner_heartbeat_started", "observed_at": workload.stamp(time_ns)}


def _attempts(run: Json) -> Iterator[Json]:
    times = count(time.time_ns() - HOUR, _APART_NS)
    for attempt in count(1):
        for event in workload.events_of(run, next(times)):
            yield event | {"attempt_count": attempt, "observed_at": workload.stamp(next(times))}
