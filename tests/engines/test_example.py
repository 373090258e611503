"""examples/airflow_to_prefect, on the real engines."""

import json
from pathlib import Path

import pytest

from tests.engines.cases import airflow as on_airflow
from tests.engines.cases import prefect as on_prefect
from tests.engines.conftest import REAL

EXAMPLE = Path(__file__).parents[2] / "examples" / "airflow_to_prefect"
DAYS = [f"2026-03-0{day}" for day in range(1, 5)]


@pytest.mark.real
@pytest.mark.skipif(not {"airflow", "prefect"} <= set(REAL), reason="`make test-engines` runs the example")
def test_the_ports_one_mistake_is_the_one_mismatch(site, tmp_path_factory):
    def pull(name, usual, url):
        file = site.folder / "sources.toml"
        file.write_text((EXAMPLE / "sources.toml").read_text().replace(usual, url).replace('"admin"', '"reader"'))
        done = site.command("pull", file, name, "--output", "json", **on_airflow.ENVIRONMENT)
        assert json.loads(done.stdout)[name]["accepted"] == len(DAYS), done.stderr

    files = EXAMPLE / "airflow_dag.py", EXAMPLE / "readings.csv"
    with on_airflow.serving_api(tmp_path_factory.mktemp("old"), *files) as (airflow, url, runs):
        airflow.start("airflow", "scheduler", "--skip-serve-logs")
        airflow.wait_until(lambda: [run["state"] for run in runs()] == ["success"] * len(DAYS), 300)
        pull("old", "http://127.0.0.1:8080", url)
    with on_prefect.serving_api(tmp_path_factory.mktemp("new")) as (prefect, url, ended_tasks):
        prefect.run("python", EXAMPLE / "prefect_flow.py", *DAYS)
        prefect.wait_until(lambda: ended_tasks() == 15)
        pull("new", "http://127.0.0.1:4200", url)

    assert [row["run_id"] for row in site.start().rows("runs/") if row["verdict"] != "match"] == ["2026-03-03"]
    [difference] = site.run("2026-03-03")["differences"]
    assert (difference["key"], difference["current"], difference["shadow"]) == ("millimetres", 17.4, -981.6)
