"""The checks of a valid report that depend on the clock, or on its project."""

from collections.abc import Callable, Collection

from pilot.core.errors import RefusedError
from pilot.core.records import validate_failure_category
from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import KNOWN_FAILURE_CATEGORIES
from pilot.core.times import DAY


def check_time(observed_ns: int, now: int) -> None:
    if observed_ns > now + DAY:
        raise RefusedError("in_the_future", "is more than a day ahead; check the sender's clock", "observed_at")
    if observed_ns == 0:
        message = "is the first instant of 1970, which is a time that was never set; send the real one, or none"
        raise RefusedError("time_out_of_range", message, "observed_at")


def check_categories(record: Observation, projects_own: Callable[[], Collection[str]] = tuple) -> None:
    categories = {"": record.failure_category}
    categories |= {f"steps.{place}.": step.failure_category for place, step in enumerate(record.steps)}
    for path, category in categories.items():
        if category not in KNOWN_FAILURE_CATEGORIES:
            validate_failure_category(category, projects_own(), f"{path}failure_category")
