from contextlib import contextmanager

import httpx

from tests.engines.real.launcher import PIPELINES, Processes, installed
from tests.engines.replay import Replies, recording, serving

ENVIRONMENT = {}
SOURCE = {"engine": "dagster", "include": ["nightly_*"], "fields": {"rows": {"step": "add_up", "path": "rows"}}}
OWNER = {"step": "add_up", "path": "owner"}
_SCHEDULED = """{ runsOrError(filter: {pipelineName: "nested", statuses: [SUCCESS]}) { ... on Runs { count } } }"""


def replayed():
    return serving(Replies("dagster"))


@contextmanager
def started(folder):
    (folder / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    (folder / "workspace.yaml").write_text("load_from:\n  - python_module: dagster_jobs\n")
    programs = installed("dagster", "dagster>=1.10,<2", "dagster-webserver")
    with Processes(programs, folder, DAGSTER_HOME=str(folder)) as dagster:
        url = f"http://127.0.0.1:{dagster.port}"
        dagster.run("python", PIPELINES / "dagster_jobs.py")
        dagster.start("dagster-webserver", "--host", "127.0.0.1", "--port", dagster.port)
        daemon = dagster.start("dagster-daemon", "run")
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as api:
            query = {"query": _SCHEDULED}
            dagster.wait_until(lambda: api.post("graphql", json=query).json()["data"]["runsOrError"]["count"])
        dagster.stop(daemon)
        with recording("dagster", url) as address:
            yield address
