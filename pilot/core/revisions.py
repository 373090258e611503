"""People sign what they saw. A revision has a short hash of each thing shown, so it can tell which changed."""

import base64
import hashlib
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from pilot.core.errors import ConflictError, Problem

_HASH_LENGTH = 8
_MOST_TOLD = 10

Revision = Annotated[
    str,
    Field(
        strict=True,
        max_length=4096,
        pattern=r"^[\w.-]*$",
        description="The `revision` that you were shown. If it is out of date, the answer is 409 `changed`.",
    ),
]


class Shown(NamedTuple):
    """One thing that a person relies on: a sentence on how it stands, and what must not change, if that is less."""

    sentence: str
    essence: object = None


class ChangedError(ConflictError):
    """Its problems say what is new. `revision` covers that, for a second try by someone who has now read it."""

    revision: str


def revision_of(shown: Sequence[Shown]) -> str:
    return "".join(map(_hash, shown))


def require_unchanged(revision: str, shown: Sequence[Shown]) -> None:
    """An empty revision asks for no check."""
    if not revision or revision == (present := revision_of(shown)):
        return
    seen = {revision[start : start + _HASH_LENGTH] for start in range(0, len(revision), _HASH_LENGTH)}
    news = [thing.sentence for thing in shown if _hash(thing) not in seen]
    if len(news) > _MOST_TOLD:
        news[_MOST_TOLD:] = [f"and {len(news) - _MOST_TOLD:,} more; reload the page to see them all"]
    raise changed(news or ["something that was shown is gone; reload the page to see how it stands"], present)


def changed(news: Sequence[str], revision: str) -> ChangedError:
    error = ChangedError.of([Problem(None, "changed", sentence) for sentence in news])
    error.revision = revision
    return error


def _hash(thing: Shown) -> str:
    content = thing.sentence if thing.essence is None else repr(thing.essence)
    return base64.urlsafe_b64encode(hashlib.sha256(content.encode()).digest())[:_HASH_LENGTH].decode()
