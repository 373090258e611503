"""Where the rows of files go on this server."""

from pilot.core.actor import Actor
from pilot.core.records.reports import IngestAnswer
from pilot.formats.reports import Rows
from pilot.runs.imports.schemas import ImportRows
from pilot.runs.imports.services import add_rows, start_import
from pilot.runs.ingest.services import check


class LocalImport:
    """It is recorded with its first rows, so files that cannot be read leave nothing behind."""

    def __init__(self, actor: Actor) -> None:
        self.id: int | None = None
        self._actor = actor

    def __call__(self, batch: Rows) -> IngestAnswer:
        self.id = self.id or start_import(self._actor).pk
        return add_rows(self._actor, self.id, ImportRows.model_validate(batch._asdict()))


def check_rows(actor: Actor, batch: Rows) -> IngestAnswer:
    """What an import would refuse, with nothing stored."""
    return check(actor, "observations", batch.rows)
