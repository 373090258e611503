import json

from tests.support.reports import unique

RUNS = """Run ID,Status,Failure Category,Observed At,Log
007,completed,,2026-03-14 09:30,zq-import-log
008,failed,gremlins,,
"""


def test_the_local_home_and_a_server_take_a_file_alike(server, tmp_path):
    project, file = unique(), tmp_path / "runs.csv"
    file.write_text(RUNS)
    words = ["import", file, "--side", "current", "--project", project, "--automation", "billing", "--output", "json"]

    local = server.command(*words)
    remote = server.command(*words, "--url", server.url, PILOT_TOKEN=server.token("reporter"))

    first, second = json.loads(local.stdout), json.loads(remote.stdout)
    assert (local.returncode, first["accepted"], first["duplicates"]) == (1, 1, 0)
    assert (remote.returncode, second["accepted"], second["duplicates"]) == (1, 0, 1)
    assert first["errors"] == second["errors"]
    assert [(error["line"], error["rule"]) for error in first["errors"]] == [(3, "unknown_failure_category")]
    assert "read as UTC" in local.stderr
    assert server.run("007", project_id=project)["current"]["observed_at"] == "2026-03-14T09:30:00Z"
    assert server.places_holding("zq-import-log") == []
