"""What the engines with an HTTP API share: signing in, retries, paging by offset, and faults in safe words."""

import json
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from http import HTTPStatus
from typing import Any, Self, TypeVar
from urllib.parse import quote

from pydantic import Field, StrictStr, model_validator

from pilot.core.backoff import Backoff
from pilot.core.errors import RefusedError
from pilot.core.times import parse_time
from pilot.engines.base import Engine
from pilot.engines.cursor import mark_of
from pilot.engines.faults import SourceError, SourceFault
from pilot.engines.settings import Source, Variable, secret_in
from pilot.outgoing.calls import Answer, exchange, with_retries
from pilot.outgoing.clients import http_client
from pilot.outgoing.faults import CallFault, NoAnswerError

Json = dict[str, Any]

START_OVER = "-"  # a position: the rows have moved, and the listing begins again
_MAX_BYTES = 32 * 2**20
_RETRIES = 3
_BACKOFF = Backoff(first_seconds=0.5, longest_seconds=60)
_MARGIN = 10
_FAULTS = {
    CallFault.UNAVAILABLE: SourceFault.BUSY,
    CallFault.TIMEOUT: SourceFault.TIMEOUT,
    CallFault.UNAUTHORIZED: SourceFault.UNAUTHORIZED,
    CallFault.NOT_FOUND: SourceFault.NOT_FOUND,
    CallFault.REFUSED: SourceFault.REFUSED,
    CallFault.REDIRECTED: SourceFault.REDIRECTED,
    CallFault.TOO_LARGE: SourceFault.TOO_LARGE,
}


class HttpSource(Source):
    username: StrictStr = Field(default="", repr=False)
    password_env: Variable = ""

    @model_validator(mode="after")
    def _signs_in_one_way(self) -> Self:
        if bool(self.username) != bool(self.password_env):
            raise RefusedError("required", "needs both `username` and `password_env`, or neither")
        if self.username and self.token_env:
            raise RefusedError("invalid_option", "signs in with `username` or with `token_env`, not both")
        return self


Settings = TypeVar("Settings", bound=HttpSource)


class HttpEngine(Engine[Settings]):
    def __init__(self, source: Settings, base_url: str) -> None:
        super().__init__(source)
        self._client = http_client(base_url, timeout_seconds=30, connect_seconds=10, direct=False)

    def close(self) -> None:
        self._client.close()

    def credentials(self) -> Mapping[str, str]:
        """The headers that sign in."""
        if self.source.username:
            pair = f"{self.source.username}:{secret_in(self.source.password_env)}"
            return {"Authorization": f"Basic {b64encode(pair.encode()).decode()}"}
        return {"Authorization": f"Bearer {self.token()}"} if self.source.token_env else {}

    def token(self) -> str:
        if not (token := secret_in(self.source.token_env).strip()).isascii():
            raise SourceError(SourceFault.NO_SECRET)
        return token

    def call(self, method: str, route: str, **request: Any) -> Any:
        """The answer's JSON. `request` takes `params` or `json`."""
        return self.send(method, route, self.credentials(), **request)

    def get_if_there(self, route: str, **request: Any) -> Any:
        try:
            return self.call("GET", route, **request)
        except SourceError as error:
            if error.fault is not SourceFault.NOT_FOUND:
                raise
            return None

    def send(self, method: str, route: str, headers: Mapping[str, str], **request: Any) -> Any:
        def once() -> Answer | NoAnswerError:
            try:
                with_type = {"Accept": "application/json", **headers}
                return exchange(self._client, method, route, max_bytes=_MAX_BYTES, headers=with_type, **request)
            except NoAnswerError as error:
                return error

        def asked(answer: Answer | NoAnswerError) -> float:
            return answer.retry_after_seconds if isinstance(answer, Answer) else 0

        answer = with_retries(once, again_if=_may_pass, retries=_RETRIES, backoff=_BACKOFF, asked=asked)
        if fault := _fault_of(answer):
            raise SourceError(fault)
        try:
            return json.loads(answer.body if isinstance(answer, Answer) else b"")
        except (ValueError, RecursionError):
            raise SourceError(SourceFault.UNEXPECTED) from None


def _fault_of(answer: Answer | NoAnswerError) -> SourceFault | None:
    if isinstance(answer, NoAnswerError) and answer.fault is CallFault.UNAVAILABLE:
        return SourceFault.UNTRUSTED if answer.cause == SourceFault.UNTRUSTED else SourceFault.UNREACHABLE
    if isinstance(answer, Answer) and answer.status == HTTPStatus.METHOD_NOT_ALLOWED:  # a UI, where the API should be
        return SourceFault.NOT_FOUND
    return _FAULTS.get(answer.fault, SourceFault.FAILING) if answer.fault else None


def _may_pass(answer: Answer | NoAnswerError) -> bool:
    return _fault_of(answer) in (SourceFault.UNREACHABLE, SourceFault.TIMEOUT, SourceFault.BUSY, SourceFault.FAILING)


def page_by_offset(
    position: str, fetch: Callable[[int], tuple[Sequence[Json], bool]], key: Callable[[Json], object]
) -> tuple[Sequence[Json], str]:
    """The rows and the next position. `fetch` gives the rows from an offset, and whether more follow.

    A row that is deleted moves the later ones up, past the offset. So pages overlap, and each must hold the last row of
    the one before.
    """
    start, _, anchor = ("0" if position in ("", START_OVER) else position).partition(":")
    rows, has_more = fetch(int(start))
    marks = [mark_of(key(row)) for row in rows]
    if anchor and anchor not in marks:
        return (), START_OVER
    if not (has_more and rows):
        return rows, ""
    margin = min(_MARGIN, len(rows) // 2)
    return rows, f"{int(start) + len(rows) - margin}:{marks[-1] if margin else ''}"


def segment(name: str) -> str:
    """A name as one part of an address."""
    return quote(name, safe="")


def time_in(value: object) -> datetime | None:
    """A time that pilot could not store, such as a date before 1970, is as good as none."""
    try:
        return parse_time(value)
    except RefusedError:
        return None
