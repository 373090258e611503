"""The PILOT_* environment variables."""

from pathlib import Path
from typing import Annotated, Literal, TypeVar

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from pilot.core.errors import Problem, RefusedError


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class EnvironmentOptions(BaseSettings):
    """The base of every group of settings. `read_options` builds one."""

    model_config = SettingsConfigDict(env_prefix="PILOT_", env_ignore_empty=True, hide_input_in_errors=True)


Group = TypeVar("Group", bound=EnvironmentOptions)


class Options(EnvironmentOptions):
    home: Path = Field(default_factory=lambda: user_data_path("pilot"))
    database_url: str = Field(default="", repr=False)
    secret_key: str = Field(default="", repr=False)
    allowed_hosts: CommaList = []
    behind_tls_proxy: bool = False
    self_approval: bool = False
    durable_enabled: bool = True
    lock_timeout_seconds: float = Field(default=15, gt=0, le=600)
    web_processes: int = Field(default=2, ge=1, le=64)
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"
    sample_data: bool = False

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("database_url")
    @classmethod
    def _postgresql(cls, url: str) -> str:
        if url and not url.startswith(("postgres://", "postgresql://")):
            raise ValueError("must begin with postgresql://; leave it unset for SQLite")
        return url


def read_options(group: type[Group]) -> Group:
    """Raises RefusedError with the variable's name and the fix, never its value."""
    try:
        return group()
    except ValidationError as error:
        details = error.errors(include_input=False)
    raise RefusedError.of(
        [
            Problem(
                f"PILOT_{str(detail['loc'][0]).upper()}" if detail["loc"] else None,
                "invalid_setting",
                detail["msg"].removeprefix("Value error, ").replace("Input should", "must"),
            )
            for detail in details
        ]
    )
