import pytest

from pilot.engines.airflow import Airflow
from pilot.engines.base import RunAddress
from pilot.engines.faults import SourceError, SourceFault
from tests.engines.cases.airflow import SOURCE
from tests.engines.real import orders
from tests.engines.support import ends, replaying, source_of

PLAIN_RUN = f"nightly_sales/dagRuns/scheduled__{orders.PLAIN}T00:00:00+00:00"


def test_a_run_that_was_cleared_before_it_was_read_still_shows_its_first_result(engine):
    first, last = engine.sweep(include="cleared_sales").rows
    never_cleared = engine.sweep().nights[orders.FAILING]

    assert (first["status"], last["status"]) == ("failed", "completed")
    assert ends(first) == ends(never_cleared)
    assert first["observed_at"] < last["observed_at"]
    assert (first["run"], first["attempt_count"]) == (last["run"], last["attempt_count"])
    assert ends(last) == {("list_shops", "ok"): 1, ("count_shop", "ok"): 2, ("add_up", "ok"): 1}


def test_the_dags_graph_is_read_under_the_label_of_its_runs(engine):
    found = engine.sweep()

    graph = found.graphs["nightly_sales"]
    assert graph.upstream == {"add_up": ["count_shop"], "count_shop": ["list_shops"], "list_shops": []}
    assert {row.get("workflow_version", "") for row in found.rows} == {graph.version}


def test_a_mapped_tasks_xcoms_are_a_list(engine):
    found = engine.sweep(fields={"rows": {"step": "count_shop", "path": "sum([].rows)"}})

    assert found.nights[orders.PLAIN]["fields"] == engine.sweep().nights[orders.PLAIN]["fields"]
    assert "fields" not in found.nights[orders.NO_SHOPS]


def test_a_dag_that_does_not_exist_yet_has_no_runs(engine):
    assert engine.sweep(include="not_deployed").rows == []


@pytest.mark.parametrize("case", ["airflow", "airflow2"])
def test_nothing_is_posted_but_the_sign_in(case):
    with replaying(case) as (replies, airflow):
        airflow.sweep()

    assert [one.path for one in replies.requests if one.method != "GET"] == ["/auth/token"] * (case == "airflow")


def test_a_session_that_has_expired_is_renewed_once():
    with replaying("airflow") as (replies, airflow):
        sessions = iter(["old", "new"])

        def expire(request):
            if request.path == "/auth/token":
                return 201, {"access_token": next(sessions)}
            return (401, {}) if "taskInstances" in request.path and "old" in request.headers["Authorization"] else None

        replies.instead = expire
        assert len(airflow.sweep().rows) == 6


@pytest.mark.parametrize("case", ["airflow", "airflow2"])
def test_a_wrong_password_is_not_tried_again_and_again(case):
    with replaying(case) as (replies, airflow), pytest.raises(SourceError) as raised:
        replies.instead = lambda request: None if "version" in request.path else (401, {"detail": orders.PRIVATE})
        airflow.sweep()

    assert raised.value.fault is SourceFault.UNAUTHORIZED
    assert sum("version" not in one.path for one in replies.requests) == 1


def test_a_run_that_is_cleared_while_it_is_read_is_left_for_the_next_sweep():
    with replaying("airflow") as (replies, airflow):
        [listed] = [one for one in replies.body("~/dagRuns")["dag_runs"] if orders.PLAIN in one["dag_run_id"]]
        replies.body(PLAIN_RUN, "taskInstances?")["task_instances"][0]["state"] = None
        cleared = listed | {"state": "queued", "start_date": None, "end_date": None}
        replies.instead = lambda request: request.key.endswith(PLAIN_RUN) and (200, cleared)

        assert set(airflow.sweep().nights) == set(orders.NIGHTS) - {orders.PLAIN}


@pytest.mark.parametrize(
    ("version", "value"),
    [
        ("2.9.3", "{'rows': 7, 'ok': True}"),
        ("2.11.0", '{"rows": 7}'),
        ("2.11.0", {"__classname__": "sales.Totals", "__version__": 1, "__data__": {"rows": 7}}),
    ],
)
def test_an_xcom_is_read_however_airflow_spells_it(version, value):
    with replaying("airflow2") as (replies, airflow):
        replies.body("v1/version")["version"] = version
        replies.instead = lambda request: "xcomEntries" in request.path and (200, {"value": value})

        assert airflow.sweep().nights[orders.PLAIN]["fields"] == {"rows": 7}
    assert any("stringify" in one.path for one in replies.requests) == (version != "2.9.3")


@pytest.mark.parametrize(("edition", "page"), [("2", "grid?dag_run_id=manual__1%2B0"), ("3", "runs/manual__1%2B0")])
def test_each_edition_has_its_own_link(edition, page):
    source = source_of(SOURCE | {"url": "https://airflow.example.test/team/api/v2/"})

    link = Airflow.link(source, RunAddress("sales", "manual__1+0", edition=edition))

    assert link == f"https://airflow.example.test/team/dags/sales/{page}"
