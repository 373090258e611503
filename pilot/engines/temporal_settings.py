"""What a Temporal source's table may say."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictBool, StrictStr, model_validator

from pilot.core.errors import RefusedError
from pilot.engines.settings import Source

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:]+\]):(\d{1,5})", re.ASCII)
_CLOUD = (".tmprl.cloud", ".api.temporal.io")


def _address(text: str) -> str:
    if not (found := _ADDRESS.fullmatch(text.strip())) or not 0 < int(found[1]) < 2**16:
        raise RefusedError("invalid_url", "must be host:port, such as 127.0.0.1:7233; the web UI's goes in `ui_url`")
    return found[0]


class TemporalSource(Source):
    offered = ("result", "step", "params")

    url: Annotated[StrictStr, AfterValidator(_address)] = Field(repr=False)
    namespace: Annotated[StrictStr, Field(pattern=r"^[ -~]{1,1000}$")] = "default"
    tls: StrictBool | None = None
    client_cert: StrictStr = Field(default="", repr=False)
    client_key: StrictStr = Field(default="", repr=False)
    ca_cert: StrictStr = Field(default="", repr=False)
    server_name: StrictStr = Field(default="", repr=False)

    @model_validator(mode="after")
    def _fits_temporal(self) -> Self:
        if bool(self.client_cert) != bool(self.client_key):
            raise RefusedError("required", "needs both `client_cert` and `client_key`, or neither")
        if self.tls is False and (self.client_cert or self.ca_cert or self.server_name):
            raise RefusedError("invalid_option", "cannot be false beside a certificate or a `server_name`", "tls")
        for pipeline in self.all_settings:
            for name, pick in pipeline.picks.items():
                if pick.key:
                    raise RefusedError("invalid_option", "must have no `key`, as an activity has one result", name)
        return self

    @property
    def is_cloud(self) -> bool:
        return self.url.rpartition(":")[0].lower().endswith(_CLOUD)

    @property
    def uses_tls(self) -> bool:
        is_implied = self.is_cloud or any((self.token_env, self.client_cert, self.ca_cert, self.server_name))
        return is_implied if self.tls is None else self.tls
