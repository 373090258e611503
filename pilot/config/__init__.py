"""Settings, routes, the entry of the command, and the process supervisor."""

from contextvars import ContextVar

running = ContextVar("running", default="")
"""The name of the command that this process runs."""
