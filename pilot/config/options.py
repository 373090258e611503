"""The PILOT_* environment variables."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from pilot.core.errors import Problem, RefusedError


def _split(value: str | list[str]) -> list[str]:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _networks(value: str | list[str]) -> list[IPv4Network | IPv6Network]:
    try:
        networks = [ip_network(text) for text in _split(value)]
    except ValueError:
        raise ValueError("must be addresses or networks, such as 127.0.0.1,10.0.4.0/24; not host names") from None
    if any(network.prefixlen == 0 for network in networks):
        raise ValueError("would trust every address; list only those that your proxy connects from")
    return networks


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split)]
MAX_RETENTION_DAYS = 36_500
_LINK = re.compile(r"https?://[\w.:\[\]-]+/\S*\{key\}\S*")
_HOST = re.compile(r"\*|[a-z0-9_.-]+|\[[a-f0-9:.]+\]", re.IGNORECASE)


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
    trusted_proxies: Annotated[list[IPv4Network | IPv6Network], NoDecode, BeforeValidator(_networks)] = []
    proxy_user_header: str = ""
    proxy_new_user_role: Literal["viewer", "operator", "approver"] | None = None
    proxy_email_domain: str = ""
    retention_days: float | None = Field(default=None, gt=0, le=MAX_RETENTION_DAYS)
    self_approval: bool = False
    durable_enabled: bool = True
    lock_timeout_seconds: float = Field(default=15, gt=0, le=600)
    client_timeout_seconds: float = Field(default=30, gt=0, le=600)
    web_processes: int = Field(default=2, ge=1, le=64)
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"
    sample_data: bool = False
    jira_link: str = ""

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

    @field_validator("jira_link")
    @classmethod
    def _web_address_with_a_key(cls, template: str) -> str:
        if (template := template.strip()) and not _LINK.fullmatch(template):
            raise ValueError(
                "must be an http or https address with {key}, such as https://jira.example.com/browse/{key}"
            )
        return template

    @field_validator("allowed_hosts")
    @classmethod
    def _bare_hosts(cls, hosts: list[str]) -> list[str]:
        if not all(map(_HOST.fullmatch, hosts)):
            raise ValueError("must be host names with no scheme or port, such as pilot.example.com or .example.com")
        return hosts

    @field_validator("proxy_user_header")
    @classmethod
    def _from_a_known_proxy(cls, header: str, info: ValidationInfo) -> str:
        if not re.fullmatch(r"[A-Za-z0-9-]*", header):
            raise ValueError("must be a header's name as the proxy sends it, such as PilotUser")
        if header and info.data.get("trusted_proxies") == []:
            raise ValueError("needs PILOT_TRUSTED_PROXIES, or anyone could send that header")
        return header


def read_options(group: type[Group]) -> Group:
    """Raises RefusedError with the variable's name and the fix, never its value."""
    try:
        return group()
    except ValidationError as error:
        details = error.errors(include_input=False)
    except SettingsError as error:  # only a mapping is read as JSON
        name = next(name for name in group.model_fields if f'"{name}"' in str(error))
        details = [{"loc": (name,), "type": "json", "msg": f"must be a JSON object of {name} by name", "input": None}]
    raise RefusedError.of(
        [
            Problem(
                _variable(*detail["loc"]) if detail["loc"] else None,
                "invalid_setting",
                _advice(detail["type"], detail["msg"]),
            )
            for detail in details
        ]
    )


def _variable(*path: int | str) -> str:
    return "PILOT_" + "__".join(map(str, path)).upper()


def _advice(kind: str, message: str) -> str:
    plain = {"bool_parsing": "true or false", "int_parsing": "a whole number", "float_parsing": "a number"}
    if kind in plain:
        return f"must be {plain[kind]}"
    return message.removeprefix("Value error, ").replace("Input should", "must")
