"""Where a source's pages go on this server."""

from typing import Any

from django.db import DatabaseError, connection

from pilot.config.secret_key import stored_hash
from pilot.core.actor import SYSTEM
from pilot.core.errors import Problem, RefusedError
from pilot.engines.pulling.turns import PageRead, Turn, TurnRequest
from pilot.formats.reports import Store
from pilot.sources.following.selectors import visible_sources
from pilot.sources.following.services import end_turn, take_turn
from pilot.sources.stores import LocalImport
from pilot.storage.transactions import pause_for_other_writers
from pilot.versions.schemas import VersionSubmission
from pilot.versions.services import submit_version


class LocalHome:
    """`pilot pull` and the workers act as one, so that they fill one import."""

    def hash_key(self) -> str:
        return stored_hash("pilot.sources", "hashes of results").hex()

    def take_turn(self, request: TurnRequest) -> Turn:
        if request.every_seconds:
            pause_for_other_writers()
        try:
            return take_turn(SYSTEM, request)
        except DatabaseError:
            connection.close()  # after a database restart, only a new connection works
            raise

    def rows_of(self, import_id: int) -> Store:
        store = LocalImport(SYSTEM)
        store.id = import_id
        return store

    def record_version(self, submission: dict[str, Any]) -> list[Problem]:
        try:
            submit_version(SYSTEM, VersionSubmission.model_validate(submission))
        except RefusedError as refusal:
            return list(refusal.problems)
        return []

    def end_turn(self, source_id: int, page: PageRead) -> None:
        end_turn(SYSTEM, visible_sources(SYSTEM).get(pk=source_id), page)
