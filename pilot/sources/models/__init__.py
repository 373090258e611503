from pilot.sources.models.engines import EngineSource
from pilot.sources.models.traces import StoredSpan

__all__ = ["EngineSource", "StoredSpan"]
