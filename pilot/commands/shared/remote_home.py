"""Where a source's pages go with `--url`."""

from typing import Any

from pilot.commands.shared.remote import Server
from pilot.commands.shared.remote_import import RemoteImport
from pilot.core.errors import Problem
from pilot.engines.pulling.turns import PageRead, Turn, TurnRequest
from pilot.formats.reports import Store


class RemoteHome:
    def __init__(self, server: Server) -> None:
        self._server = server

    def hash_key(self) -> str:
        return ""

    def take_turn(self, request: TurnRequest) -> Turn:
        _, body = self._server.call("POST", "sources/turns/", json=request.model_dump(mode="json"))
        return Turn.model_validate(body, extra="ignore")

    def rows_of(self, import_id: int) -> Store:
        store = RemoteImport(self._server)
        store.id = import_id
        return store

    def record_version(self, submission: dict[str, Any]) -> list[Problem]:
        _, body = self._server.call("POST", "versions/", expect=(200, 201, 400, 409, 413), json=submission)
        return [Problem(error["field"], error["rule"], error["message"]) for error in body.get("errors", ())]

    def end_turn(self, source_id: int, page: PageRead) -> None:
        self._server.call("POST", f"sources/{source_id}/pages/", json=page.model_dump(mode="json"))
