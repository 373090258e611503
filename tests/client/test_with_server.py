from pilot.client import Client, Stats
from tests.support.reports import unique


def test_a_real_server_pairs_what_the_client_reports(server):
    project = unique()
    with Client(server.url, server.token("reporter"), project_id=project) as pilot:
        for side in ("current", "shadow"):
            with pilot.run("invoices", "alike", side=side) as run, run.step("load orders"):
                run.fields["rows"] = 12
        with pilot.run("invoices", "refused", side="shadow") as run:
            run.failure_category = "gremlins"
        pilot.write_shadow_comparison(
            {"project_id": project, "automation_id": "invoices", "run_id": "alike"}, {"a": "b"}
        )

        assert pilot.flush(60)
        assert pilot.stats() == Stats(sent=18, queued=0, dropped={"unknown_failure_category": 1})
    alike = server.run("alike", project_id=project)
    assert (alike["verdict"], alike["anomalies"], len(alike["events"])) == ("match", [], 8)
    assert server.run("refused", project_id=project)["verdict"] == "missing_shadow"
