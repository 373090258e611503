"""Reports over HTTP, on a new database."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import median

from benchmarks import workload
from benchmarks.figures import Figure
from benchmarks.lab import Lab
from benchmarks.senders import rate, warm_up
from benchmarks.site import Site
from benchmarks.workload import BATCH, Json, bodies

_RAW = "raw `executemany`"
_CLIENTS = 8


def measure(lab: Lab) -> Iterator[Figure]:
    records, requests = lab.sizes.records, lab.sizes.requests

    def medians(one_round: Callable[[str], tuple[float, ...]], name: str) -> list[float]:
        """Each round takes pilot's figure and its baselines in turn, so that a slow moment touches them alike."""
        rounds = [one_round(f"{name}-{number}") for number in range(lab.sizes.rounds)]
        return [median(column) for column in zip(*rounds, strict=True)]

    with lab.site() as site:
        site.start()
        warm_up(site, "events", bodies(workload.events("warm", 8 * BATCH)))
        warm_up(site, "plain-events", bodies(map(_flat, workload.events("warm", 8 * BATCH))))

        ours, raw, plain = medians(lambda seed: _events(site, seed, records), "events")
        yield Figure("Events, batches of 500", ours, "/s", raw, _RAW, at_least=0.2)
        yield Figure("Events, batches of 500", ours, "/s", plain, "DRF `ModelSerializer(many=True)`", at_least=3)

        ours, raw = medians(lambda seed: _observations(site, seed, records, has_steps=False), "plain")
        yield Figure("Observations, judged and counted", ours, "/s", raw, _RAW, at_least=0.12)

        ours, raw = medians(lambda seed: _observations(site, seed, records // 2, has_steps=True), "steps")
        yield Figure("Observations with 8 steps and 3 tags", ours, "/s", raw, _RAW, at_least=0.07)

        event, observation, plain = medians(lambda seed: _singles(site, seed, requests), "single")
        against = "a DRF view that inserts a row"
        yield Figure("One event a request, 8 clients", event, "/s", plain, against, at_least=0.35)
        yield Figure("One observation a request, 8 clients", observation, "/s", plain, against, at_least=0.35)
        if lab.postgres:
            with replace(lab, postgres="").site() as on_sqlite:
                on_sqlite.start()
                site.stop_all_but_one()
                both = medians(
                    lambda seed: (*_singles(site, seed, requests), *_singles(on_sqlite, seed, requests)), "two"
                )
            yield Figure("The same, with one server", both[1], "/s", both[4], "on SQLite", at_least=0.8)


def _flat(event: Json) -> Json:
    return {name: value for name, value in (event | event["run"]).items() if name != "run"}


def _events(site: Site, seed: str, count: int) -> tuple[float, ...]:
    events = list(workload.events(seed, count))
    ours = rate(site, "events", bodies(events))
    plain = rate(site, "plain-events", bodies(map(_flat, events[: count // 2])))
    return ours, _raw_rate(site, "runs_event", count), plain


def _observations(site: Site, seed: str, count: int, *, has_steps: bool) -> tuple[float, ...]:
    ours = rate(site, "observations", bodies(workload.observations(seed, count, has_steps=has_steps)))
    return ours, _raw_rate(site, "runs_observation", count)


def _singles(site: Site, seed: str, count: int) -> tuple[float, ...]:
    events = list(workload.events(seed, count))
    work = {
        "events": events,
        "observations": list(workload.observations(f"{seed}-sides", count)),
        "plain-events": list(map(_flat, events)),
    }
    return tuple(
        rate(site, route, [json.dumps(record).encode() for record in records], _CLIENTS)
        for route, records in work.items()
    )


def _raw_rate(site: Site, table: str, count: int) -> float:
    """Takes the rows that pilot has just stored out of their table, and times putting them back, 500 to a commit."""
    with site.database() as connection:
        found = connection.execute(f"SELECT * FROM {table} ORDER BY id DESC LIMIT {count}")
        columns, stored = [column[0] for column in found.description][1:], found.fetchall()[::-1]
        connection.execute(f"DELETE FROM {table} WHERE id >= {stored[0][0]}")
        connection.commit()
        marks = ",".join(["%s" if site.database_url else "?"] * len(columns))
        insert, rows = f"INSERT INTO {table} ({','.join(columns)}) VALUES ({marks})", [row[1:] for row in stored]
        started = time.perf_counter()
        for start in range(0, count, BATCH):
            connection.cursor().executemany(insert, rows[start : start + BATCH])
            connection.commit()
        return count / (time.perf_counter() - started)
