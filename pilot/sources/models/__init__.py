from pilot.sources.models.traces import StoredSpan

__all__ = ["StoredSpan"]
