"""The work itself, which both sides call. Dice stand in for the model, so no two runs of a ticket are alike."""

import time
from random import Random
from typing import NamedTuple

PROJECT, AUTOMATION = "agents", "mend-tickets"
TRIES = {"read": 1, "plan": 1, "edit": 2, "test": 3, "review": 1}  # by StepId, in workflow order

_FAILS = {"read": 0.005, "plan": 0.01, "edit": 0.1, "test": 0.25, "review": 0.01}  # of the tries
_HOPELESS_EVERY = 25


class Try(NamedTuple):
    status: str
    tokens: int


def tickets(count: int) -> list[str]:
    return [f"BUG-{number}" for number in range(1, count + 1)]


def work(seed: str, ticket: str, step_id: str, number: int) -> Try:
    """One try of one step. Some tickets are too vague to plan, whoever runs them."""
    dice = Random(f"{seed} {ticket} {step_id} {number}")
    time.sleep(dice.uniform(0.0005, 0.0015))
    is_hopeless = step_id == "plan" and int(ticket.removeprefix("BUG-")) % _HOPELESS_EVERY == 0
    has_failed = is_hopeless or dice.random() < _FAILS[step_id]
    return Try("failed" if has_failed else "ok", round(dice.lognormvariate(7, 0.5)))
