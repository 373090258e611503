import sys
from contextlib import contextmanager

from tests.engines.real.launcher import PIPELINES, Processes
from tests.engines.real.temporal_server import command

ENVIRONMENT = {}
SOURCE = {
    "engine": "temporal",
    "include": ["NightlySales"],
    "automations": {"NightlySales": "nightly_sales"},
    "run_id": "{scheduled:%Y-%m-%d}",
    "fields": {"rows": "rows"},
}
OWNER = {"step": "add_up", "path": "owner"}


@contextmanager
def started(folder):
    with serving_api(folder) as (temporal, url):
        temporal.run(sys.executable, PIPELINES / "temporal_workflows.py", url)
        yield url


@contextmanager
def with_history(folder, nights):
    with serving_api(folder) as (temporal, url):
        temporal.run(sys.executable, PIPELINES / "temporal_history.py", url, str(nights))
        yield url


@contextmanager
def serving_api(folder):
    """Yields its processes and its address."""
    with Processes(command().parent, folder) as temporal:
        url = f"127.0.0.1:{temporal.port}"
        temporal.start("temporal", "server", "start-dev", "--ip", "127.0.0.1", "--port", temporal.port, "--headless")
        temporal.wait_until(lambda: temporal.start("temporal", "workflow", "count", "--address", url).wait() == 0, 120)
        yield temporal, url
