from contextlib import contextmanager

import httpx

from tests.engines.real import orders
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
def with_history(folder, nights):
    """The runs are recorded through its API, as running a flow takes over a second."""

    def post(route, **body):
        return api.post(route, json=body).raise_for_status().json()

    @contextmanager
    def running(kind, **body):
        made = post(f"{kind}/", state={"type": "RUNNING"}, **body)["id"]
        yield made
        post(f"{kind}/{made}/set_state", state={"type": "COMPLETED"})

    with (
        serving_api(folder, "--no-services") as (_, url, _),  # they would lock its SQLite against these writes
        httpx.Client(base_url=f"{url}/api", timeout=60, trust_env=False) as api,
    ):
        flow = post("flows/", name="nightly sales")["id"]
        for night in orders.plain_nights(nights):
            with running("flow_runs", flow_id=flow, parameters={"night": night}) as run:
                for key, task in enumerate(("list_shops", "count_shop", "count_shop", "add_up")):
                    named = {"name": f"{task}-{key}", "task_key": task, "dynamic_key": str(key)}
                    with running("task_runs", flow_run_id=run, **named):
                        pass
        yield url


@contextmanager
def serving_api(folder, *options):
    """Yields its processes, its address, and a function that counts the task runs whose ends are recorded."""
    quiet = {"PREFECT_SERVER_ANALYTICS_ENABLED": "false", "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false"}
    with Processes(installed("prefect", "prefect>=3.4,<4"), folder, PREFECT_HOME=str(folder), **quiet) as prefect:
        url = f"http://127.0.0.1:{prefect.port}"
        prefect.environment["PREFECT_API_URL"] = f"{url}/api"
        prefect.start("prefect", "server", "start", "--host", "127.0.0.1", "--port", prefect.port, "--no-ui", *options)
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as api:
            prefect.wait_until(lambda: api.get("api/health").is_success)
            ended = {"task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}}}
            yield prefect, url, lambda: api.post("api/task_runs/count", json=ended).json()
