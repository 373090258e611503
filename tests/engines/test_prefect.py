from base64 import b64decode
from datetime import UTC, datetime

import pytest

from pilot.engines.base import RunAddress
from pilot.engines.prefect import Prefect
from tests.engines.cases.prefect import SOURCE
from tests.engines.real import orders
from tests.engines.support import ends, replaying, source_of


def test_a_flows_own_retry_is_a_second_attempt_with_its_own_steps(engine):
    [row] = engine.sweep(include="retried").rows

    assert (row["status"], row["attempt_count"]) == ("completed", 2)
    assert ends(row) == {("inner", "ok"): 1, ("list_shops", "ok"): 1, ("add_up", "ok"): 1}


def test_a_run_that_a_person_retried_still_shows_its_first_result(engine):
    first, last = engine.sweep(include="redone").rows

    assert [(row["status"], row["attempt_count"]) for row in (first, last)] == [("failed", 1), ("completed", 1)]
    assert ends(first) == ends(engine.sweep().nights[orders.FAILING])
    assert ends(last) == ends(engine.sweep().nights[orders.PLAIN])
    assert ("fields" in first, "fields" in last) == (False, True)


def test_a_flow_that_runs_out_of_time_says_so(engine):
    assert [row["status"] for row in engine.sweep(include="slow").rows] == ["timeout"]


def test_a_subflow_is_a_run_of_its_own_only_if_the_file_names_it(engine):
    assert engine.sweep(include="inn*").rows == []
    assert len(engine.sweep(include="inner", run_id="{id}").rows) == 2  # one for each attempt of its parent


def test_a_run_that_nobody_scheduled_has_no_scheduled_time(engine):
    assert engine.sweep(run_id="{scheduled}").rows == [{"refused": "required"}] * 6


def test_task_runs_that_are_recorded_late_are_read_when_they_come():
    with replaying("prefect") as (replies, prefect):
        run_id = prefect.sweep().nights[orders.PLAIN]["run"]["trace_id"]
        for run in replies.rows("flow_runs/filter", id=run_id):
            run["updated"] = datetime.now(UTC).isoformat()
        tasks = {task["id"]: task for task in replies.rows("task_runs/filter", flow_run_id=run_id)}
        tasks, recorded = sorted(tasks.values(), key=lambda task: task["end_time"]), []
        replies.instead = lambda request: (
            (200, recorded) if "task_runs" in request.path else "artifacts" in request.path and (200, [])
        )

        recorded[:] = [tasks[0] | {"state_type": "RUNNING", "state_name": "Running", "end_time": None}]
        begun = prefect.sweep()
        recorded[:] = tasks[:2]
        some = prefect.sweep(begun.cursor)
        same = prefect.sweep(some.cursor)
        recorded[:] = tasks
        whole = prefect.sweep(same.cursor)

    assert begun.nights[orders.PLAIN]["status"] == "running"
    assert orders.PLAIN not in same.nights
    assert some.nights[orders.PLAIN]["steps"] == whole.nights[orders.PLAIN]["steps"][:2]
    assert len(whole.nights[orders.PLAIN]["steps"]) == 4


@pytest.mark.parametrize(
    ("keys", "header"),
    [({"token_env": "SECRET"}, "Bearer pnu_key"), ({"username": "admin", "password_env": "SECRET"}, "admin:pnu_key")],
)
def test_cloud_takes_an_api_key_and_a_server_a_password(keys, header, monkeypatch):
    monkeypatch.setenv("SECRET", "pnu_key\n")
    with replaying("prefect") as (replies, prefect):
        prefect.sweep(**keys)

    [sent] = {one.headers["Authorization"] for one in replies.requests}
    assert (b64decode(sent[6:]).decode() if sent.startswith("Basic") else sent) == header
    assert all(one.method == "GET" or one.path.endswith("/filter") for one in replies.requests)


def test_a_link_to_cloud_leads_to_its_app():
    source = source_of(SOURCE | {"url": "https://api.prefect.cloud/api/accounts/a1/workspaces/w2"})

    link = Prefect.link(source, RunAddress("sales", "r3"))

    assert link == "https://app.prefect.cloud/account/a1/workspace/w2/runs/flow-run/r3"
