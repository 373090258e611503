"""The durable shadow's settings. Connections come from here alone, never from a request or the database."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from pilot.core.errors import RefusedError
from pilot.durable.requests import POSTED

_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_DOTTED_PATH = r"^\w+(\.\w+)*[.:]\w+$"


class ConnectionSettings(BaseModel):
    """One system: either `url` for the HTTP adapter, or `adapter` for a Python class that takes `options`."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    url: str = Field(default="", repr=False)
    token: SecretStr = SecretStr("")
    adapter: Annotated[str, Field(pattern=_DOTTED_PATH)] = ""
    options: dict[str, object] = Field(default={}, repr=False)
    sandbox: bool = False
    write_comparisons: bool = False
    projects: list[str] = []
    timeout_seconds: Annotated[float, Field(gt=0, le=300)] = 10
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


class DurableSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PILOT_", env_nested_delimiter="__", env_ignore_empty=True, hide_input_in_errors=True, frozen=True
    )

    durable_enabled: bool = True
    durable_concurrency: Annotated[int, Field(ge=1, le=256)] = 32
    durable_history_days: Annotated[float, Field(ge=0, le=36_500)] = 7
    connections: dict[str, ConnectionSettings] = {}

    @field_validator("connections")
    @classmethod
    def _well_named(cls, connections: dict[str, ConnectionSettings]) -> dict[str, ConnectionSettings]:
        if POSTED in connections or not all(map(_NAME.fullmatch, connections)):
            raise ValueError(f"a name is up to 40 lower-case letters, digits, - or _, and {POSTED} is taken")
        return connections


def load_settings() -> DurableSettings:
    """Reads the environment. A wrong value is refused by its variable's name, and never repeated."""
    try:
        return DurableSettings()
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        variable = "PILOT_" + "__".join(map(str, first["loc"])).upper()
        message = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
    except SettingsError:
        variable, message = "PILOT_CONNECTIONS", "must be a JSON object of connections by name"
    raise RefusedError("invalid_setting", message, variable)
