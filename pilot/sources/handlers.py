from pilot.jobs.registry import every, while_working
from pilot.sources.following.worker import follow_sources
from pilot.sources.traces.limits import expire_waiting

every(3600)(expire_waiting)
while_working(follow_sources)
