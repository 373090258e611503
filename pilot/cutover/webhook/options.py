"""The PILOT_WEBHOOK_* environment variables."""

from pydantic import Field, field_validator

from pilot.config.options import EnvironmentOptions, read_options
from pilot.outgoing.clients import is_web_address


class WebhookOptions(EnvironmentOptions):
    webhook_url: str = Field(default="", repr=False)  # often a secret in itself
    webhook_secret: str = Field(default="", repr=False)
    webhook_interval_seconds: float = Field(default=10, ge=1, le=3600)
    webhook_link_base: str = ""

    @field_validator("webhook_url", "webhook_link_base")
    @classmethod
    def _web_address(cls, text: str) -> str:
        if (text := text.strip()) and not is_web_address(text):
            raise ValueError("must be an address that begins with https:// or http://")
        return text


def webhook_options() -> WebhookOptions:
    return read_options(WebhookOptions)
