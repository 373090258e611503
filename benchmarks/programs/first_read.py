"""`first_read.py ENGINE URL RUNS ROUNDS`: prints the seconds of `pilot pull` and of a serial loop, for each round.

Neither time includes Python's start. A loop keeps its connection, asks for full pages, and stores nothing.
"""

import asyncio
import contextlib
import io
import json
import secrets
import sys
import tempfile
from pathlib import Path
from typing import Any

import httpx
import tomli_w

from benchmarks.figures import confirm, seconds
from pilot.config import cli

Steps = dict[str, list[tuple[str, object]]]  # by run: each step's name, and how it ended

_STEPS_A_RUN = 4
_RUN_IDS = {"prefect": "{params.night}", "temporal": "{id}"}


def prefect_loop(url: str) -> Steps:
    def every(kind: str, filters: dict[str, Any]) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        while True:
            body = {**filters, "sort": "ID_DESC", "limit": 200, "offset": len(rows)}
            rows += (page := api.post(f"{kind}/filter", json=body).raise_for_status().json())
            if len(page) < 200:
                return rows

    steps: Steps = {}
    with httpx.Client(base_url=f"{url}/api", timeout=60, trust_env=False) as api:
        for run in every("flow_runs", {}):
            tasks = every("task_runs", {"task_runs": {"flow_run_id": {"any_": [run["id"]]}}})
            steps[run["id"]] = [(task["name"], task["state_type"]) for task in tasks]
    return steps


def temporal_loop(url: str) -> Steps:
    from temporalio.client import Client

    async def loop() -> Steps:
        client, steps = await Client.connect(url), Steps()
        async for run in client.list_workflows():
            history = await client.get_workflow_handle(run.id, run_id=run.run_id).fetch_history()
            names, steps[run.run_id] = {}, []
            for event in history.events:
                if event.HasField("activity_task_scheduled_event_attributes"):
                    names[event.event_id] = event.activity_task_scheduled_event_attributes.activity_type.name
                elif event.HasField("activity_task_completed_event_attributes"):
                    name = names[event.activity_task_completed_event_attributes.scheduled_event_id]
                    steps[run.run_id].append((name, event.event_type))
        return steps

    return asyncio.run(loop())


def main(engine: str, url: str, runs: int, rounds: int) -> None:
    def pull() -> None:
        """Each project is new, so each read is a first one."""
        project = f"bench-{secrets.token_hex(4)}"
        source = {"engine": engine, "url": url, "project": project, "side": "shadow", "run_id": _RUN_IDS[engine]}
        file.write_text(tomli_w.dumps({"sources": {"engine": source}}))
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            confirm(cli.main(["pull", str(file), "--output", "json"]) == 0, "no run would be rejected")
        confirm(json.loads(printed.getvalue())["engine"]["accepted"] == runs, "every run would be stored")

    def loop() -> None:
        steps = {"prefect": prefect_loop, "temporal": temporal_loop}[engine](url)
        confirm(list(map(len, steps.values())) == [_STEPS_A_RUN] * runs, "the loop would read every step")

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sources.toml")
        times = [(seconds(pull), seconds(loop)) for _ in range(rounds + 1)]
    print(json.dumps(times[1:]))  # the first round imports, and warms the engine


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
