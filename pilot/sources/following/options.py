"""PILOT_SOURCES."""

from functools import cache
from pathlib import Path

from pydantic import Field, field_validator

from pilot.config.options import EnvironmentOptions, read_options
from pilot.engines.file import load_sources
from pilot.engines.settings import Source


class SourceOptions(EnvironmentOptions):
    sources: Path | None = None
    hash_key: str = Field(default="", repr=False)  # each reader takes it from its own environment

    @field_validator("sources")
    @classmethod
    def _readable(cls, path: Path | None) -> Path | None:
        if path:
            load_sources(path)
        return path


@cache
def configured_sources() -> dict[str, Source]:
    """As the file was when this process first needed it."""
    path = read_options(SourceOptions).sources
    return load_sources(path) if path else {}
