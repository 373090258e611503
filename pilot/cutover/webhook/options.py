"""The PILOT_WEBHOOK_* environment variables."""

from contextlib import suppress

import httpx
from pydantic import Field, field_validator

from pilot.config.options import EnvironmentOptions, read_options


class WebhookOptions(EnvironmentOptions):
    webhook_url: str = Field(default="", repr=False)  # often a secret in itself
    webhook_secret: str = Field(default="", repr=False)
    webhook_interval_seconds: float = Field(default=10, ge=1, le=3600)
    webhook_link_base: str = ""

    @field_validator("webhook_url", "webhook_link_base")
    @classmethod
    def _web_address(cls, text: str) -> str:
        if not (text := text.strip()):
            return text
        with suppress(httpx.InvalidURL, UnicodeError):
            if (address := httpx.URL(text)).scheme in ("http", "https") and address.host:
                return text
        raise ValueError("must be an address that begins with https:// or http://")


def webhook_options() -> WebhookOptions:
    return read_options(WebhookOptions)
