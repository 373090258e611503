"""Builds a worker's engine, on the database that the settings name."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from django.conf import settings

from pilot.config.home import ENGINE_FILE
from pilot.durable.adapters.connections import Connection
from pilot.durable.adapters.posted import PostedAdapter
from pilot.durable.requests import POSTED
from pilot.durable.worker.database_thread import DatabaseThread
from pilot.durable.worker.journal import DatabaseJournal

if TYPE_CHECKING:
    from pilot.durable.engine.engine import Engine, Options


@contextmanager
def open_engine(worker_name: str) -> Iterator[Engine]:
    from pilot.durable.engine.engine import Engine  # DBOS is large, and only a worker needs it

    with closing(DatabaseThread()) as database:
        options: Options = {
            "connections": {POSTED: Connection(PostedAdapter(database.ask))},
            "journal": DatabaseJournal(database.ask),
            "worker_id": worker_name,
        }
        url, home = settings.PILOT.database_url, settings.PILOT.home
        with Engine.postgres(url, **options) if url else Engine.sqlite(home / ENGINE_FILE, **options) as engine:
            yield engine
