import json

import pytest

from tests.support.reports import ago, observed, unique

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


@pytest.mark.parametrize("is_remote", [False, True], ids=["local", "url"])
def test_an_import_is_recorded_and_a_corrected_file_wins(server, tmp_path, is_remote):
    project, file, when = unique(), tmp_path / "runs.csv", ago(hours=3)
    server.send([observed("current", run, project, status="Ended_OK") for run in "abc"])
    words = ["import", file, "--side", "shadow", "--project", project, "--automation", "billing", "--output", "json"]
    words += ["--url", server.url] if is_remote else []

    def load(*rows):
        file.write_text("\n".join(["run_id,status,observed_at,safe_summary", *rows]))
        done = server.command(*words, PILOT_TOKEN=server.token("reporter"))
        verdicts = {row["run_id"]: row["verdict"] for row in server.rows("runs/", project_id=project)}
        readiness = server.get(f"automations/{server.one('automations/', project_id=project)['id']}/readiness/")
        return json.loads(done.stdout)["import_id"], done.stderr, verdicts, readiness["refused"]

    twice = [f"c,Ended OK,{ago(hours=4)},", f"c,Ended OK,{when},"]
    first, told, verdicts, refused = load(f"a,failed,{when},", f"b,Ended OK,{when},see /srv/zq-path", *twice)
    assert (verdicts, refused) == ({"a": "mismatch", "b": "missing_shadow", "c": "match"}, 1)
    assert "1 row had the same run id and side as an earlier row. Such rows are reruns" in told

    second, told, verdicts, refused = load(f"a,Ended OK,{when},", f"b,Ended OK,{when},")
    assert (verdicts, refused) == (dict.fromkeys("abc", "match"), 0)
    assert "reruns" not in told
    listed = server.rows("imports/", project_id=project)
    assert [(row["id"], row["accepted"], row["rejected"]) for row in listed] == [(second, 2, 0), (first, 3, 1)]
    assert listed[0]["automations"][0]["mismatches_corrected"] == 1
    assert server.places_holding("zq-path") == []
