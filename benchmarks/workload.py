"""Seeded reports. The same seed and sizes give the same records; only their times follow the clock."""

import json
import random
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pilot.core.times import DAY, HOUR, SECOND, format_time, from_ns

Json = dict[str, Any]

BATCH = 500
HISTORY_DAYS = 28
BUSIEST = ("shop", "orders")
STEPS = ("load", "validate", "reserve", "price", "charge", "pack", "ship", "notify")
BOUNDARIES = ("runner_claimed", "runner_execute_started", "runner_execute_finished", "runner_reported")
_TAGS = {"region": 5, "plan": 3, "channel": 2}  # with how many values each has
# Twenty automations in four projects. The busiest has two runs in five, and the last has one in a thousand.
_AUTOMATIONS = [BUSIEST, *((("shop", "bank", "mail")[n % 3], f"job-{n}") for n in range(18)), ("archive", "nightly")]
_SHARES = [0.4, *[0.599 / 18] * 18, 0.001]


def stamp(time_ns: int) -> str:
    return format_time(from_ns(time_ns))


def batches(records: Iterable[Json], size: int = BATCH) -> Iterator[list[Json]]:
    remaining = iter(records)
    while batch := list(islice(remaining, size)):
        yield batch


def bodies(records: Iterable[Json]) -> list[bytes]:
    return [json.dumps(batch).encode() for batch in batches(records)]


def events_of(run: Json, time_ns: int) -> list[Json]:
    """One attempt, as a runner reports it."""
    claim = {"run": run, "attempt_count": 1, "claim_id": f"claim-{time_ns % 10**12}", "runner_id": "runner-7"}
    events = [
        {"boundary": boundary, **claim, "observed_at": stamp(time_ns + (place - len(BOUNDARIES)) * SECOND)}
        for place, boundary in enumerate(BOUNDARIES)
    ]
    events[-1] |= {"status": "completed", "safe_summary": "The attempt ended", "evidence_refs": ["log:build"]}
    return events


def sides_of(dice: random.Random, run: Json, time_ns: int, *, has_steps: bool, label: str = "") -> list[Json]:
    """3% of runs fail on both sides, 3% differ for one of up to 40 causes, and 2% differ in a field that is noise."""
    fate, total = dice.random(), dice.randrange(100_000)
    sides = []
    for delay, side in enumerate(("current", "shadow")):
        record: Json = {"side": side, "run": run, "status": "failed" if fate < 0.03 else "completed"}
        record |= {"attempt_count": 1, "observed_at": stamp(time_ns + delay * SECOND), "fields": {"total": total}}
        record["duration_ms"] = round(dice.lognormvariate(8, 0.6))
        if has_steps:
            record["workflow_version"] = label or "1"
            record["tags"] = {key: f"{key}-{total % values}" for key, values in _TAGS.items()}
            record["steps"] = [
                {"step_id": step, "status": "ok", "duration_ms": round(dice.lognormvariate(5, 0.6))} for step in STEPS
            ]
            if fate < 0.03:
                record["steps"][4]["status"] = "failed"
        sides.append(record)
    shadow = sides[1]
    if fate > 0.98:
        shadow["fields"]["noise"] = dice.randrange(1000)
    elif fate > 0.975:
        shadow["status"] = "failed"
    elif fate > 0.97 and has_steps:
        shadow["steps"][dice.randrange(len(STEPS))]["status"] = "skipped"
    elif fate > 0.95:
        shadow["fields"][f"extra-{int(dice.paretovariate(0.7)) % 31}"] = 1
    return sides


def _run(automation: tuple[str, str], run_id: str) -> Json:
    return {"project_id": automation[0], "automation_id": automation[1], "run_id": run_id}


def _recent(count: int) -> Iterator[tuple[int, int]]:
    """Numbers, with times that are ten milliseconds apart and end an hour ago, so that no grace is running."""
    end = time.time_ns() - HOUR
    return ((number, end - (count - number) * 10_000_019) for number in range(count))


def events(seed: str, count: int) -> Iterator[Json]:
    for number, time_ns in _recent(count // len(BOUNDARIES)):
        yield from events_of(_run(("live", seed), f"run-{number:07}"), time_ns)


def observations(seed: str, count: int, *, has_steps: bool = False) -> Iterator[Json]:
    """Of one automation, which is named after the seed."""
    dice = random.Random(seed)
    for number, time_ns in _recent(count // 2):
        yield from sides_of(dice, _run(("live", seed), f"run-{number:07}"), time_ns, has_steps=has_steps)


def mixed(seed: str, runs: int, *, span_ns: int = HOUR) -> Iterator[tuple[list[Json], list[Json]]]:
    """The observations and events of each run of twenty automations, oldest first.

    Half of the automations count their run ids up, and half hash them, which scatters their index entries.
    """
    dice, start = random.Random(seed), time.time_ns() - HOUR - span_ns
    for number in range(runs):
        [place] = dice.choices(range(len(_AUTOMATIONS)), _SHARES)
        run = _run(_AUTOMATIONS[place], f"{dice.getrandbits(64):016x}" if place % 2 else f"{seed}-{number:07}")
        time_ns = start + span_ns * number // runs
        label = "1" if span_ns * (runs - number) // runs > 20 * DAY else "2"
        sides = sides_of(dice, run, time_ns, has_steps=place == 0, label=label)
        if number % 10 == 0:
            sides[0]["input_ref"] = f"jira:OPS-{number // 100}"
        events = events_of(run, time_ns) if number % 20 == 0 else []
        yield sides[:1] if number % 199 == 0 else sides, events[1:] if number % 100 == 0 else events


def mixed_observations(seed: str, runs: int) -> Iterator[Json]:
    return (side for sides, _ in mixed(seed, runs) for side in sides)


def history(runs: int) -> Iterator[tuple[list[Json], list[Json]]]:
    return mixed("run", runs, span_ns=HISTORY_DAYS * DAY)


def definition(steps: Iterable[str], label: str) -> Json:
    listed: list[Json] = []
    for step in steps:
        listed.append({"id": step, "title": f"Do {step}", "depends_on": [listed[-1]["id"]] if listed else []})
    return {"workflow": BUSIEST[1], "version": label, "steps": listed}
