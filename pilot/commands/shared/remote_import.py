"""Where the rows of files go with `--url`."""

import json
from collections.abc import Iterator
from typing import Any

from pilot.commands.shared.remote import Server
from pilot.core.errors import RefusedError
from pilot.core.records.refusals import refusal_in, refused_row
from pilot.core.records.reports import IngestAnswer
from pilot.formats.reports import Rows, screen

_MAX_REQUEST_BYTES = 512 * 1024  # under the 1 MiB that proxies commonly allow


class RemoteImport:
    """Screens first, so that an unsafe value never leaves the host. Of a refused row, only its run and side do."""

    def __init__(self, server: Server, *, is_dry_run: bool = False) -> None:
        self.id: int | None = None
        self._server = server
        self._is_dry_run = is_dry_run

    def __call__(self, batch: Rows) -> IngestAnswer:
        if not self._is_dry_run:
            self.id = self.id or self._start()
        valid, refused = screen(batch.rows)
        errors = {error.index: error for error in refused}
        texts = [
            valid[place].model_dump_json(exclude_defaults=True)
            if place in valid
            else json.dumps(refused_row(row, (refusal_in(row) or errors[place]).rule))
            for place, row in enumerate(batch.rows)
        ]
        accepted = duplicates = 0
        for first, end in _requests(texts):
            answer = self._post(batch.file, batch.first_row + first, texts[first:end])
            accepted += answer.accepted
            duplicates += answer.duplicates
            for error in answer.errors:
                errors.setdefault(first + error.index, error.model_copy(update={"index": first + error.index}))
        return IngestAnswer(accepted=accepted, duplicates=duplicates, errors=tuple(errors.values()))

    def _start(self) -> int:
        _, body = self._server.call("POST", "imports/", expect=(201,))
        if not isinstance(body, dict) or not isinstance(body.get("id"), int):
            raise _unexpected(self._server)
        return int(body["id"])

    def _post(self, file: str, first_row: int, texts: list[str]) -> IngestAnswer:
        content = f'{{"file": "{file}", "first_row": {first_row}, "rows": [{",".join(texts)}]}}'
        request: dict[str, Any] = {"content": content.encode(), "headers": {"Content-Type": "application/json"}}
        route = "imports/check/" if self._is_dry_run else f"imports/{self.id}/rows/"
        _, body = self._server.call("POST", route, **request)
        if isinstance(body, dict) and "accepted" in body:
            answer = IngestAnswer.model_validate(body, extra="ignore")
            if answer.accepted + answer.duplicates + len(answer.errors) == len(texts):
                return answer
        raise _unexpected(self._server)


def _requests(texts: list[str]) -> Iterator[tuple[int, int]]:
    """Where each begins and ends."""
    first = size = 0
    for place, text in enumerate(texts):
        length = len(text.encode())
        if place > first and size + length > _MAX_REQUEST_BYTES:
            yield first, place
            first, size = place, 0
        size += length
    yield first, len(texts)


def _unexpected(server: Server) -> RefusedError:
    return RefusedError("unexpected_answer", "did not account for the records; is it a pilot server?", server.setting)
