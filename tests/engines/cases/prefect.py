from contextlib import contextmanager

import httpx

from tests.engines.real.launcher import PIPELINES, Processes, installed
from tests.engines.replay import Replies, recording, serving

ENVIRONMENT = {}
SOURCE = {
    "engine": "prefect",
    "include": ["nightly*"],
    "run_id": "{params.night}",
    "fields": {"rows": {"artifact": "totals", "path": "[0].rows"}},
}
OWNER = {"artifact": "totals", "path": "[0].owner"}
_TASK_RUNS = 20 + 4 + 7  # of the nights, `retried` and `redone`


def replayed():
    return serving(Replies("prefect"))


@contextmanager
def started(folder):
    with serving_api(folder) as (prefect, url, ended_tasks):
        prefect.run("python", PIPELINES / "prefect_flows.py")
        prefect.wait_until(lambda: ended_tasks() >= _TASK_RUNS, 120)
        with recording("prefect", url) as address:
            yield address


@contextmanager
def serving_api(folder):
    """Yields its processes, its address, and a function that counts the task runs whose ends are recorded."""
    quiet = {"PREFECT_SERVER_ANALYTICS_ENABLED": "false", "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false"}
    with Processes(installed("prefect", "prefect>=3.4,<4"), folder, PREFECT_HOME=str(folder), **quiet) as prefect:
        url = f"http://127.0.0.1:{prefect.port}"
        prefect.environment["PREFECT_API_URL"] = f"{url}/api"
        prefect.start("prefect", "server", "start", "--host", "127.0.0.1", "--port", prefect.port, "--no-ui")
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as api:
            prefect.wait_until(lambda: api.get("api/health").is_success)
            ended = {"task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}}}
            yield prefect, url, lambda: api.post("api/task_runs/count", json=ended).json()
