from pilot.jobs.registry import every
from pilot.sources.traces.limits import expire_waiting

every(3600)(expire_waiting)
