import json
import shutil
from contextlib import contextmanager

import httpx

from tests.engines.real import orders
from tests.engines.real.launcher import PIPELINES, Processes, installed
from tests.engines.replay import Replies, recording, serving

ENVIRONMENT = {"AIRFLOW_PASSWORD": "a viewer's password"}
SOURCE = {
    "engine": "airflow",
    "username": "reader",
    "password_env": "AIRFLOW_PASSWORD",
    "include": ["nightly_*"],
    "run_id": "{scheduled:%Y-%m-%d}",
    "fields": {"rows": {"step": "add_up", "path": "rows"}},
}
OWNER = {"step": "add_up", "path": "owner"}


def replayed():
    return serving(Replies("airflow"))


@contextmanager
def started(folder):
    with serving_api(folder, PIPELINES / "airflow_dags.py") as (airflow, url, runs):
        run_the_nights(airflow, runs)
        with recording("airflow", url) as address:
            yield address


@contextmanager
def serving_api(folder, *files):
    """Yields its processes, its address, and a function that lists its runs."""
    with prepared(installed("airflow", "apache-airflow>=3.1,<4"), folder, *files) as airflow:
        url = f"http://127.0.0.1:{airflow.port}"
        user = {"username": "reader", "password": ENVIRONMENT["AIRFLOW_PASSWORD"]}
        (folder / "users.json").write_text(json.dumps({"reader": user["password"]}))
        airflow.environment |= {
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "reader:viewer",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(folder / "users.json"),
        }
        airflow.start("airflow", "api-server", "--host", "127.0.0.1", "--port", airflow.port, "--workers", "1")
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as api:
            airflow.wait_until(lambda: api.get("api/v2/version").is_success)
            api.headers["Authorization"] = "Bearer " + api.post("auth/token", json=user).json()["access_token"]
            airflow.run("airflow", "dags", "reserialize")
            yield airflow, url, lambda: api.get("api/v2/dags/~/dagRuns").json()["dag_runs"]


@contextmanager
def prepared(programs, folder, *files):
    (folder / "dags").mkdir()
    for file in files:
        shutil.copy(file, folder / "dags")
    core = {"LOAD_EXAMPLES": "false", "DAGS_ARE_PAUSED_AT_CREATION": "false", "PARALLELISM": "2"}
    settings = {f"AIRFLOW__CORE__{name}": value for name, value in core.items()}
    with Processes(programs, folder, AIRFLOW_HOME=str(folder), **settings) as airflow:
        airflow.run("airflow", "db", "migrate")
        yield airflow


def run_the_nights(airflow, runs):
    def ended(*states):
        return sum(run["state"] in states for run in runs())

    scheduler = airflow.start("airflow", "scheduler", "--skip-serve-logs")
    airflow.wait_until(lambda: ended("success", "failed") == len(orders.NIGHTS) + 1, 900)
    (airflow.folder / "mended").touch()
    airflow.run("airflow", "tasks", "clear", "cleared_sales", "--only-failed", "--yes")
    airflow.wait_until(lambda: ended("success") == len(orders.NIGHTS))
    airflow.stop(scheduler)
