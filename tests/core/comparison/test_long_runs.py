from random import Random

import pytest

from pilot.core.comparison.anomalies import EventSummary, examine
from pilot.core.comparison.long_runs import condense, follow
from tests.core.comparison.test_anomalies import at


def stream(dice):
    """Mostly in order, with repeats, retries, a second runner now and then, and late arrivals."""
    attempt, event = dice.choice([0, 1, 1]), None
    for time_ns in range(10, 130, 2):
        attempt += dice.random() < (0.3 if attempt else 0.01)
        if event and dice.random() < 0.4:
            event = event._replace(time_ns=time_ns)
        else:
            claim = dice.choices([f"claim-{attempt}", "other", ""], [12 if attempt else 2, 1, 1])[0]
            side = dice.choices(["current", "shadow"], [5, 1])[0]
            its_attempt = dice.randint(0, attempt) if dice.random() < 0.05 else attempt
            is_claimed = event and event.attempt_count == attempt
            place = dice.choice([CLAIMED - 1, CLAIMED, CLAIMED + 1, REPORTED, REPORTED]) if is_claimed else CLAIMED
            event = EventSummary(time_ns, place, its_attempt, claim, dice.choices(["a", "b", ""], [20, 1, 4])[0], side)
        yield event._replace(time_ns=dice.randint(1, time_ns)) if dice.random() < 0.05 else event


CLAIMED, REPORTED = at(0, "claimed").place, at(0, "reported").place


def test_the_condensed_events_show_what_all_of_them_would_after_each_arrival():
    shortcuts = dropped = 0
    for seed in range(150):
        everything, kept = [], []
        for event in stream(Random(seed)):
            everything.append(event)
            is_enough = follow(kept, [event])
            given = [*kept, event] if is_enough else everything
            kept = condense(given, examine(given))
            assert examine(kept) == examine(everything), seed
            shortcuts += is_enough
        dropped += len(everything) - len(kept)
    assert shortcuts > 7000
    assert dropped > 2000


@pytest.mark.parametrize(
    "events",
    [
        [at(1, "claimed"), *(at(second, "heartbeat_started") for second in range(2, 500))],
        [at(1, "claimed", attempt=0), *(at(second, "heartbeat_started", attempt=0) for second in range(2, 500))],
        [at(2 * n + i, name, attempt=n) for n in range(1, 250) for i, name in enumerate(["claimed", "reported"])],
    ],
    ids=["heartbeats", "heartbeats of no counted attempt", "attempts"],
)
def test_a_long_run_comes_to_a_few_events(events):
    assert len(condense(events, examine(events))) <= 3
