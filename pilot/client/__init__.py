"""What a runner imports to report to pilot. It needs no Django, and no call raises or depends on the server."""

from pilot.client.client import Client
from pilot.client.hashing import keyed_hash
from pilot.client.runs import Run, Step
from pilot.client.stats import Stats

__all__ = ["Client", "Run", "Stats", "Step", "keyed_hash"]
