"""The durable shadow's settings. Connections come from here alone, never from a request or the database."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator
from pydantic_settings import SettingsConfigDict

from pilot.config.options import EnvironmentOptions, read_options
from pilot.durable.requests import POSTED

_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_DOTTED_PATH = r"^\w+(\.\w+)*[.:]\w+$"


class ConnectionOptions(BaseModel):
    """One system: either `url` for the HTTP adapter, or `adapter` for a Python class that takes `options`."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    url: str = Field(default="", repr=False)
    token: SecretStr = SecretStr("")
    adapter: Annotated[str, Field(pattern=_DOTTED_PATH)] = ""
    options: dict[str, object] = Field(default={}, repr=False)
    sandbox: bool = False
    write_comparisons: bool = False
    projects: list[str] = []
    timeout_seconds: Annotated[float, Field(gt=0, le=300)] | None = None  # each kind of adapter has its default
    retries: Annotated[int, Field(ge=0, le=10)] = 2
    max_answer_bytes: Annotated[int, Field(gt=0, le=2**24)] = 2**20

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if bool(self.url) == bool(self.adapter):
            raise ValueError("needs either url or adapter, and not both")
        if self.url and not _is_plain_address(self.url):
            raise ValueError("url must start with http:// or https://, and hold no user name, query or fragment")
        if not re.fullmatch(r"[!-~]*", self.token.get_secret_value()):
            raise ValueError("token must be printable ASCII with no spaces")
        return self


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and "@" not in parts.netloc and not re.search(r"[\s?#]", url)


class DurableOptions(EnvironmentOptions):
    model_config = SettingsConfigDict(env_nested_delimiter="__", frozen=True)

    durable_enabled: bool = True
    durable_concurrency: Annotated[int, Field(ge=1, le=256)] = 32
    durable_history_days: Annotated[float, Field(ge=0, le=36_500)] = 7
    connections: dict[str, ConnectionOptions] = {}

    @field_validator("connections")
    @classmethod
    def _well_named(cls, connections: dict[str, ConnectionOptions]) -> dict[str, ConnectionOptions]:
        if POSTED in connections or not all(map(_NAME.fullmatch, connections)):
            raise ValueError(f"a name is up to 40 lower-case letters, digits, - or _, and {POSTED} is taken")
        return connections


def durable_options() -> DurableOptions:
    return read_options(DurableOptions)
