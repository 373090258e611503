"""Compare a shadow implementation with the current one, and record the cutover decision."""

__version__ = "2.0.0"
