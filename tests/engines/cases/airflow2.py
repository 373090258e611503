from contextlib import contextmanager

import httpx

from tests.engines.cases import airflow as third
from tests.engines.real.launcher import PIPELINES, installed
from tests.engines.replay import Replies, recording, serving

ENVIRONMENT, SOURCE, OWNER = third.ENVIRONMENT, third.SOURCE, third.OWNER


def replayed():
    return serving(Replies("airflow2"))


@contextmanager
def started(folder):
    programs = installed("airflow2", "apache-airflow>=2.11,<3")
    with third.prepared(programs, folder, PIPELINES / "airflow_dags.py") as airflow:
        url, password = f"http://127.0.0.1:{airflow.port}", ENVIRONMENT["AIRFLOW_PASSWORD"]
        airflow.environment["AIRFLOW__API__AUTH_BACKENDS"] = "airflow.api.auth.backend.basic_auth"
        user = ("-u", "reader", "-p", password, "-r", "Viewer", "-f", "A", "-l", "Reader", "-e", "reader@example.test")
        airflow.run("airflow", "sync-perm")
        airflow.run("airflow", "users", "create", *user)
        airflow.start("airflow", "webserver", "--hostname", "127.0.0.1", "--port", airflow.port, "--workers", "1")
        with httpx.Client(base_url=url, auth=("reader", password), timeout=60, trust_env=False) as api:
            third.run_the_nights(airflow, lambda: api.get("api/v1/dags/~/dagRuns").json()["dag_runs"])
        with recording("airflow2", url) as address:
            yield address
