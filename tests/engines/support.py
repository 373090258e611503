"""Reads a source as `pilot pull` does, with nothing stored."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pilot.engines.cursor import Cursor
from pilot.engines.pulling.reading import read_page
from pilot.engines.registry import ENGINES
from tests.engines.cases import CASES
from tests.engines.replay import Replies, serving


def source_of(table):
    given = {"name": "nightly", "project": "sales", "side": "shadow", "since": "2020-01-01", **table}
    return ENGINES[table["engine"]].settings.model_validate(given)


@dataclass
class Sweep:
    cursor: Cursor
    observed: list = field(default_factory=list)
    graphs: dict = field(default_factory=dict)

    @property
    def rows(self):
        return [one.row for one in self.observed]

    @property
    def nights(self):
        """The last row of each."""
        return {row["run"]["run_id"]: row for row in self.rows}


def sweep(source, cursor=None, **options):
    found = Sweep(cursor or Cursor())
    with ENGINES[source.engine](source) as engine:
        while True:
            reading = read_page(engine, found.cursor, **{"hash_key": "key", **options})
            found.cursor = Cursor.model_validate_json(reading.cursor.model_dump_json())
            found.observed += reading.observed
            found.graphs |= reading.graphs
            if reading.is_last:
                return found


@dataclass
class Connected:
    case: Any
    url: str

    def source(self, **keys):
        return source_of({**self.case.SOURCE, "url": self.url, **keys})

    def sweep(self, cursor=None, **keys):
        return sweep(self.source(**keys), cursor)


def ends(row):
    return Counter((step["step_id"], step["status"]) for step in row["steps"])


@contextmanager
def replaying(name):
    """A case's recorded replies, which the test may tamper with, and a way to read them."""
    replies = Replies(name)
    with serving(replies) as url:
        yield replies, Connected(CASES[name], url)
