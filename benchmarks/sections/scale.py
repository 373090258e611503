"""Pages and ingest on a large history, against the same on a small one."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from statistics import median

from benchmarks import workload
from benchmarks.figures import Figure, confirm, p95, seconds
from benchmarks.lab import Lab
from benchmarks.pages import EMPTY, addresses
from benchmarks.senders import rate, warm_up
from benchmarks.site import Site
from benchmarks.workload import BATCH, bodies

Samples = dict[str, list[float]]  # of each page, in milliseconds
Times = dict[str, float]

_WARM_UPS = 8
_LAST_REPORT = "SELECT MAX(id) FROM runs_observation"


def measure(lab: Lab) -> Iterator[Figure]:
    sizes = lab.sizes
    few, many = f"{sizes.small_history:,} runs", f"{sizes.large_history:,} runs"
    with lab.site(sizes.small_history) as small, lab.site(sizes.large_history) as large:
        yield Figure(f"On disk, at {many}", large.bytes_on_disk() / sizes.large_history, " bytes a run")
        pages = {site: addresses(site.start()) for site in (small, large)}
        _time_pages(pages, min(_WARM_UPS, sizes.page_samples))
        samples = _time_pages(pages, sizes.page_samples)
        at_few, idle = (_each(p95, one) for one in samples)
        lists = [name for name in idle if name.startswith("runs: ")]
        worst_list = max(lists, key=lambda name: idle[name] / at_few[name])
        for name in (*(name for name in list(idle)[1:] if name not in lists), worst_list):
            title = f"the worst of {len(lists)} lists of {name}" if name in lists else name
            yield Figure(f"p95 of {title}", idle[name], " ms", at_few[name], few, at_most=1.5)
        typical_at_few, typical = (_each(median, one) for one in samples)
        yield _worst(f"Median of the page that grows most at {many}", typical, typical_at_few, few, 1.5)
        yield _worst(f"p95 of the worst page at {many}", idle, dict.fromkeys(idle, idle[EMPTY]), EMPTY, 15)

        into_few, into_many = _ingest_rates(small, large, sizes.rounds, sizes.small_history // 4)
        yield Figure(f"Observations into {many}", into_many, "/s", into_few, f"into {few}", at_least=0.6)
        small.stop()

        for name, load in (("ingest", _ingesting), ("re-judging", _rejudging)):
            stored, started = large.value(_LAST_REPORT), time.perf_counter()
            with load(large):
                busy = _each(p95, *_time_pages({large: pages[large]}, sizes.page_samples))
            if sent := large.value(_LAST_REPORT) - stored:
                meanwhile = sent / (time.perf_counter() - started)
                yield Figure("Observations while pages are read without a pause", meanwhile, "/s", into_many, "alone")
            yield _worst(f"p95 of the worst page during {name}", busy, idle, "idle", 2)
            slowdown = median(busy[page] / idle[page] for page in list(idle)[1:])
            yield Figure(f"The median page during {name}", slowdown, "× idle")


def _time_pages(pages: dict[Site, dict[str, str]], samples: int) -> list[Samples]:
    """Pages and sites take turns, so that a slow moment touches them alike. Any error ends the benchmark."""
    times: dict[Site, Samples] = {site: defaultdict(list) for site in pages}
    for _ in range(samples):
        for name in next(iter(pages.values())):
            for site, paths in pages.items():
                times[site][name].append(1000 * seconds(site.request, paths[name]))
    return list(times.values())


def _each(summary: Callable[[list[float]], float], samples: Samples) -> Times:
    return {name: summary(taken) for name, taken in samples.items()}


def _worst(title: str, times: Times, baselines: Times, against: str, at_most: float) -> Figure:
    name = max(list(times)[1:], key=lambda name: times[name] / baselines[name])
    return Figure(f"{title} ({name})", times[name], " ms", baselines[name], against, None, at_most)


def _ingest_rates(small: Site, large: Site, rounds: int, runs: int) -> list[float]:
    rates: dict[Site, list[float]] = {small: [], large: []}
    for site in rates:
        warm_up(site, "observations", bodies(workload.mixed_observations("run-warm", runs // 2)))
    for number in range(rounds):
        sent = bodies(workload.mixed_observations(f"run-more-{number}", runs))
        for site, found in rates.items():
            found.append(rate(site, "observations", sent))
    return [median(found) for found in rates.values()]


@contextmanager
def _ingesting(site: Site) -> Iterator[None]:
    """One sender that never pauses. Each pass over the bodies gives their runs new ids."""
    templates, stop = bodies(workload.mixed_observations("run-busy", 10 * BATCH)), threading.Event()

    def send() -> None:
        with closing(site.connect()) as connection:
            for lap in count():
                for template in templates:
                    if stop.is_set():
                        return
                    site.send(
                        "observations", template.replace(b'"}, "status"', b'.%d"}, "status"' % lap), over=connection
                    )

    with ThreadPoolExecutor(1) as threads:
        sender = threads.submit(send)
        try:
            yield
        finally:
            stop.set()
        sender.result()


@contextmanager
def _rejudging(site: Site) -> Iterator[None]:
    """A new rule for the busiest project, and another whenever the last one's re-judging has ended."""
    unfinished = "SELECT COUNT(*) FROM runs_automation WHERE generation <> judged_generation"
    has_begun, stop = threading.Event(), threading.Event()

    def keep_rejudging() -> None:
        for number in count(1):
            rule = {"project_id": workload.BUSIEST[0], "kind": "ignore", "field": "fields", "key": f"extra-{number}"}
            site.request("/api/v1/rules/", json.dumps(rule | {"reason": "It is noise"}).encode())
            has_begun.set()
            while not stop.wait(0.5) and site.value(unfinished):
                pass
            if stop.is_set():
                return

    with ThreadPoolExecutor(1) as threads:
        keeper = threads.submit(keep_rejudging)
        try:
            confirm(has_begun.wait(60), "a rule would be added")
            yield
        finally:
            stop.set()
        keeper.result()
