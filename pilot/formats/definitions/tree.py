"""The values that every syntax is parsed into, the limits on them, and their hashes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from pilot.core.stepids.definitions import Syntax
from pilot.formats.errors import UnreadableError

MAX_BYTES = 5 * 2**20
MAX_STEPS = 20_000
MAX_TRANSITIONS = 100_000
MAX_NODES = 500_000  # keys and values, with aliases expanded; time and memory follow these, not the bytes
MAX_DEPTH = 100
MAX_ALIAS_BYTES = 16 * 2**20

_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def too_deep(line: int | None = None) -> UnreadableError:
    return UnreadableError("too_deep", f"is nested more than {MAX_DEPTH} levels deep", line=line)


def too_many_nodes(line: int | None = None) -> UnreadableError:
    return UnreadableError("too_many_nodes", f"has more than {MAX_NODES:,} keys and values", line=line)


def too_many_transitions() -> UnreadableError:
    return UnreadableError("too_many_transitions", f"has more than {MAX_TRANSITIONS:,} transitions")


def too_many_steps() -> UnreadableError:
    return UnreadableError("too_many_steps", f"has more than {MAX_STEPS:,} steps")


class Unquoted(str):
    """Unquoted YAML that could be a number, a boolean or null. As an id, it is the text that was typed."""

    __slots__ = ()


class NotText(str):
    """The spelling of a JSON or TOML number, boolean or date. It is never an id."""

    __slots__ = ()


class Table(dict[str, Any]):
    """A mapping that knows its line, and keeps the entries that a repeated key displaced."""

    __slots__ = ("displaced", "fingerprint", "line")

    def __init__(self, pairs: Iterable[tuple[str, Any]] = (), line: int | None = None) -> None:
        super().__init__()
        self.line = line
        self.fingerprint: bytes | None = None
        displaced = []
        for key, value in pairs:
            if key in self:
                displaced.append((key, self[key]))
            self[key] = value
        self.displaced = tuple(displaced)

    def entries(self) -> Iterator[tuple[str, Any]]:
        """Every entry, repeats included."""
        yield from self.displaced
        yield from self.items()

    def one(self, key: str) -> Any:
        """The value of a key that ids hang on, where taking the last of several would lose some."""
        if any(key == repeated for repeated, _ in self.displaced):
            raise UnreadableError("repeated_key", f"`{key}` is given twice in one mapping", line=self.line)
        return self.get(key)

    def table(self, key: str) -> "Table":
        value = self.one(key)
        if isinstance(value, Table):
            return value
        if is_null(value):
            return Table(line=self.line)
        raise UnreadableError("not_an_object", f"`{key}` must be a mapping", line=self.line)

    def sequence(self, key: str) -> list[Any]:
        value = self.one(key)
        if isinstance(value, list):
            return value
        if is_null(value):
            return []
        raise UnreadableError("not_a_list", f"`{key}` must be a list", line=line_of(value) or self.line)

    def without(self, *keys: str) -> dict[str, Any]:
        return {key: value for key, value in self.items() if key not in keys}


@dataclass
class Parsed:
    syntax: Syntax
    documents: list[Any]
    comments: list[tuple[int, str]] = field(default_factory=list)  # with their lines


def is_null(value: Any) -> bool:
    return value is None or (type(value) is Unquoted and value in _NULLS)


def as_boolean(value: Any) -> bool | None:
    return _BOOLEANS.get(value.lower()) if isinstance(value, Unquoted | NotText) else None


def as_table(value: Any) -> Table:
    return value if isinstance(value, Table) else Table()


def as_list(value: Any) -> list[Any]:
    """For a key that takes one value or several."""
    return value if isinstance(value, list) else [] if is_null(value) else [value]


def line_of(value: Any) -> int | None:
    return value.line if isinstance(value, Table) else None


def fingerprint(value: Any) -> bytes:
    """A hash that is blind to syntax, layout and the order of keys."""
    if isinstance(value, Table):
        value.fingerprint = value.fingerprint or unordered(value.items())
        return value.fingerprint
    if isinstance(value, dict):
        return unordered(value.items())
    if isinstance(value, list | tuple):
        return _hash(b"[" + b"".join(map(fingerprint, value)))
    if isinstance(value, bytes):
        return value
    if is_null(value):
        return _hash(b"null")
    # `yes`, `no`, `on` and `off` are text in YAML 1.2, so quoting them changes nothing.
    if isinstance(value, Unquoted | NotText) and (not value.isalpha() or value.lower() in ("true", "false")):
        return _hash(b"=" + value.lower().encode())
    return _hash(b'"' + value.encode(errors="surrogatepass"))


def unordered(values: Iterable[Any]) -> bytes:
    return _hash(b"{" + b"".join(sorted(map(fingerprint, values))))


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
