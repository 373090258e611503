"""From an engine to verdicts, readiness and pages, in this process."""

import threading
import time
from dataclasses import replace

import pytest

from pilot.core.errors import ConflictError, RefusedError
from pilot.core.records.vocabulary import ActivityStatus
from pilot.core.times import HOUR
from pilot.engines.base import EngineStep, Graph, RunStatus
from pilot.engines.faults import SourceError, SourceFault
from pilot.engines.pulling.puller import Puller
from pilot.sources.following.home import LocalHome
from pilot.sources.models import EngineSource
from tests.cutover.history import propose
from tests.engines.made_up import TABLE, failing, ran
from tests.engines.real import orders
from tests.engines.support import replaying, source_of

pytestmark = pytest.mark.django_db


def pull(home=None, **keys):
    return list(Puller(source_of(TABLE | keys), home or LocalHome()).once())


def follow(**keys):
    """Until it has something to tell."""
    stop, told = threading.Event(), []
    Puller(source_of(TABLE | keys), LocalHome()).follow(stop, lambda news: (told.append(news), stop.set()))
    return told[0]


def both_sides(made_up, *runs):
    made_up.runs[:] = [replace(run, id=f"old-{run.id}") for run in runs]
    pull(side="current")
    made_up.runs[:] = runs


def settled(api):
    readiness = api.get(f"automations/{api.one('automations/', automation_id='sales')['id']}/readiness/")
    return next(check for check in readiness["checks"] if check["name"] == "settled")


@pytest.mark.parametrize("port", ["airflow2", "prefect", "dagster"])
def test_a_faithful_port_matches_with_no_map_and_no_rule(api, port):
    for case, side in (("airflow", "current"), (port, "shadow")):
        with replaying(case) as (_, engine):
            list(Puller(engine.source(side=side), LocalHome()).once())

    assert {row["run_id"]: row["verdict"] for row in api.rows("runs/")} == dict.fromkeys(orders.NIGHTS, "match")
    assert "airflow:nightly_sales" in {row["workflow"] for row in api.rows("versions/")}


@pytest.mark.parametrize(
    ("case", "pipeline"), [("airflow", "cleared_sales"), ("prefect", "redone"), ("dagster", "redone")]
)
def test_a_shadow_that_was_run_again_until_it_passed_is_a_rerun(api, case, pipeline):
    with replaying(case) as (_, engine):
        source = engine.source(include=pipeline)
        [last] = [
            one.row for page in Puller(source, LocalHome()).once() for one in page.observed if "fields" in one.row
        ]
    api.send(last | {"side": "current", "run": last["run"] | {"trace_id": "other"}})

    run = api.run(orders.FAILING)
    assert run["verdict"] == "match"
    assert "rerun" in {anomaly["kind"] for anomaly in run["anomalies"]}


def test_a_first_result_that_was_read_in_time_is_no_rerun_when_it_is_told_again(api):
    with replaying("airflow") as (_, airflow):
        source = airflow.source(include="cleared_sales", side="shadow")
        first, last = airflow.sweep(include="cleared_sales").rows
        as_read = first | {"observed_at": first["observed_at"][:19] + ".999999Z"}
        api.send([as_read, as_read | {"side": "current"}, last | {"side": "current"}])
        list(Puller(source, LocalHome()).once())

    assert (api.run(orders.FAILING)["verdict"], api.run(orders.FAILING)["anomalies"]) == ("match", [])


def test_a_fan_out_past_the_limit_of_steps_is_compared_to_the_item(api, made_up):
    def fanned(name, items):
        return ran(name, steps=[EngineStep("load", ActivityStatus.OK, str(item)) for item in range(items)])

    both_sides(made_up, fanned("same", 1024), fanned("short", 1024))
    made_up.runs[1] = fanned("short", 1023)
    pull()

    assert (api.run("same")["verdict"], api.run("short")["verdict"]) == ("match", "mismatch")


def test_a_mended_path_corrects_what_was_read_and_is_no_conflict(api, made_up):
    both_sides(made_up, ran("a"))
    pull(fields={"rows": "cents"})
    assert api.run("a")["verdict"] == "mismatch"

    [page] = pull()

    assert (api.run("a")["verdict"], api.run("a")["anomalies"]) == ("match", [])
    assert "withdraw import" in page.notes[0]


def test_runs_under_a_wrong_key_go_with_their_import(api, made_up, finish_jobs):
    made_up.runs.append(ran("a"))
    [wrong] = pull(run_id="{id}")
    api.ok("DELETE", f"imports/{wrong.import_id}/", {"reason": "wrong key"})
    finish_jobs()
    assert api.rows("runs/") == []

    assert [page.accepted for page in pull(run_id="{id}")] == [1]


def test_a_rejected_run_counts_as_a_refused_report(api, made_up):
    both_sides(made_up, ran("a"))
    made_up.runs[0] = ran("a", rows=f"{orders.PRIVATE}@example.test")
    pull()
    pull()

    assert api.run("a")["verdict"] == "missing_shadow"
    source = api.rows("sources/")[0]
    assert (source["runs_read"], source["runs_rejected"]) == (1, 1)
    assert source["last_rejection"].startswith("sales id-a: fields")
    assert orders.PRIVATE not in str(source)


def test_a_kill_between_a_pages_rows_and_its_cursor_loses_nothing_and_counts_once(api, made_up):
    class Killed(LocalHome):
        def end_turn(self, source_id, page):
            if not page.cursor.position:
                raise KeyboardInterrupt
            super().end_turn(source_id, page)

    made_up.runs += [ran(n) for n in range(7)]
    with pytest.raises(KeyboardInterrupt):
        pull(Killed())
    pages = pull()

    assert (sum(page.accepted for page in pages), sum(page.duplicates for page in pages)) == (0, 1)
    assert (len(api.rows("runs/")), api.one("sources/")["runs_read"]) == (7, 7)


def test_readers_take_turns_and_a_dead_ones_turn_passes_on(api):
    def turn(reader, **keys):
        named = {"project_id": "sales", "name": "new", "side": "shadow", "engine": "prefect", "settings": "0" * 16}
        return api.ok(
            "POST", "sources/turns/", named | {"reader": reader * 16, "every_seconds": 60, **keys}, role="reporter"
        )

    first = turn("a")
    assert (first["wait_seconds"], turn("b")["wait_seconds"] > 0, turn("a")["wait_seconds"]) == (0, True, 0)
    EngineSource.objects.update(due_ns=time.time_ns())
    assert turn("b")["wait_seconds"] == 0

    for _ in "ab":
        api.ok("POST", f"sources/{first['id']}/pages/", {"revision": first["revision"], "ended": 3}, role="reporter")

    assert api.one("sources/")["runs_read"] == 3
    assert turn("a")["wait_seconds"] > 30


def test_a_reader_with_outdated_settings_does_not_undo_the_newer_ones(made_up):
    outdated = Puller(source_of(TABLE), LocalHome())
    list(outdated.once())
    pull(run_id="{id}")

    with pytest.raises(ConflictError, match="restart"):
        list(outdated.once())


def test_readiness_waits_for_a_followed_source_until_it_is_mended_or_retired(api, made_up, signed_in):
    both_sides(made_up, ran("a"))
    follow()
    assert settled(api)["state"] == "pass"

    EngineSource.objects.update(caught_up_ns=time.time_ns() - HOUR, due_ns=0)
    assert (settled(api)["state"], settled(api)["figure"]) == ("insufficient", "1 source behind")
    page = signed_in("viewer").get(f"/automations/{api.one('automations/')['id']}/readiness/").text
    assert "A source is behind" in page and 'href="/sources/?project_id=sales"' in page
    follow()
    assert settled(api)["state"] == "pass"

    EngineSource.objects.update(due_ns=0)
    made_up.before = failing(SourceError(SourceFault.UNAUTHORIZED))
    follow()
    source = api.rows("sources/")[0]
    assert (settled(api)["state"], source["state"]) == ("insufficient", "behind")
    assert "refused the sign-in" in signed_in("viewer").get("/sources/").text
    metrics = api.call("GET", "/metrics").content.decode()
    assert 'pilot_source_behind{project="sales",side="shadow",source="nightly"} 1.0' in metrics

    assert api.post(f"sources/{source['id']}/retire/", {"reason": "gone"}, role="operator").status_code == 403
    assert signed_in("approver").post(f"/sources/{source['id']}/", {"reason": "gone"}).status_code == 303
    assert settled(api)["state"] == "pass"
    assert api.rows("audit/")[0]["action"] == "source.retire"
    assert f'href="/sources/{source["id"]}/"' in signed_in("viewer").get("/audit/").text
    automation = api.one("automations/")
    unmet = [
        check["name"]
        for check in api.ok("GET", f"automations/{automation['id']}/readiness/")["checks"]
        if check["state"] != "pass"
    ]
    proposal = propose(api, project="sales", automation_id=automation["automation_id"], override=unmet)
    (listed,) = [one for one in api.ok("GET", proposal)["loosenings"] if one["kind"] == "source"]
    assert "nightly was retired while it was behind" in listed["text"]
    assert api.post(f"sources/{source['id']}/retire/", {"reason": "gone"}).status_code == 409
    follow()
    assert settled(api)["state"] == "insufficient"


def test_a_source_that_is_behind_holds_up_only_its_own_automations(api, made_up):
    both_sides(made_up, ran("a"))
    made_up.before = failing(SourceError(SourceFault.UNREACHABLE))

    follow(name="other", include="payroll")
    assert settled(api)["state"] == "pass"
    follow(name="never-read", include="sales")
    assert settled(api)["state"] == "insufficient"


def test_a_graph_is_recorded_as_it_changes_and_one_that_keeps_nothing_awaits_approval(api, made_up, finish_jobs):
    def deploy(label, *steps):
        made_up.graphs["sales"] = Graph(dict.fromkeys(steps, ()), label)
        made_up.runs.append(ran(len(made_up.runs), hours_ago=0.1, status=RunStatus.RUNNING))
        pull()
        return [(row["workflow_version"], row["state"]) for row in api.rows("versions/")]

    deploy("v1", "load")
    deploy("v2", "load", "check")
    assert deploy("v1", "load")[0] == ("3", "active")
    assert deploy("v4", "other")[0] == ("v4", "awaiting_approval")

    api.ok("POST", f"versions/{api.rows('versions/')[0]['id']}/decline/", {"reason": "not agreed"})
    assert deploy("v4", "other")[0] == ("v4", "declined")


def test_a_run_links_to_its_engine_only_while_the_file_names_it(api, made_up, signed_in, monkeypatch):
    both_sides(made_up, ran("a"))
    pull()
    page = f"/runs/{api.run('a')['id']}/"
    assert "engine.example.test" not in signed_in().get(page).text

    sources = {"nightly": source_of(TABLE)}
    monkeypatch.setattr("pilot.sources.templatetags.engine_links.configured_sources", lambda: sources)

    assert signed_in().get(page).text.count('href="http://engine.example.test/runs/id-a"') == 1
    assert "engine.example.test" not in str(list(EngineSource.objects.values()))


def test_a_hash_needs_a_key_that_both_sides_share(api, made_up, monkeypatch):
    class Remote(LocalHome):
        def hash_key(self):
            return ""

    made_up.runs.append(ran("a"))
    hashed = {"fields": {"all": {"hash": True}}}
    for side in ("current", "shadow"):
        pull(side=side, **hashed)
    assert api.run("a")["verdict"] == "match"

    monkeypatch.delenv("PILOT_HASH_KEY", raising=False)
    with pytest.raises(RefusedError, match="PILOT_HASH_KEY"):
        pull(Remote(), **hashed)


def test_a_line_break_after_the_hash_key_is_no_part_of_it(api, made_up, monkeypatch):
    made_up.runs.append(ran("a"))
    for side, key in (("current", "one secret"), ("shadow", "one secret\n")):
        monkeypatch.setenv("PILOT_HASH_KEY", key)
        pull(side=side, fields={"all": {"hash": True}})
    assert api.run("a")["verdict"] == "match"
