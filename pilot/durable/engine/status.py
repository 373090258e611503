"""Apart from the engine, so that naming a status does not load DBOS."""

from enum import StrEnum


class EngineStatus(StrEnum):
    """A workflow as the engine sees it."""

    UNDER_WAY = "under_way"
    FINISHED = "finished"
    BROKEN = "broken"  # it ended without an outcome
