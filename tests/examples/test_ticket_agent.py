"""The example of a job that varies, with real DBOS and a real server."""

import subprocess
import sys
from pathlib import Path

from tests.support.site import wait_for

EXAMPLES = Path(__file__).parents[2] / "examples"
SCOPE = {"project_id": "agents", "automation_id": "mend-tickets"}
FOR_FEW_TICKETS = {"max_failure_increase": 0.15, "max_mismatch_rate": 0.05, "min_soak_hours": 0}


def test_the_faulty_port_is_stopped_at_its_step_and_the_mended_one_is_cut_over(server, tmp_path):
    def agent(*words, tickets=100):
        env = server.env | {"PILOT_URL": server.url, "PILOT_TOKEN": server.token("operator"), "PYTHONPATH": EXAMPLES}
        command = [sys.executable, "-m", "ticket_agent", *words, "--tickets", str(tickets), "--seed", "1"]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr

    def unmet():
        return server.get(f"automations/{pk}/readiness/")["unmet"]

    agent("intake", tickets=3), agent("loop")
    by_rates = {"comparison": "rates", "varying": ["tokens"], "policy": FOR_FEW_TICKETS}
    pk = server.configure(by_rates, **SCOPE)["id"]
    agent("port")
    assert "“test” accounts for it" in server.get(f"automations/{pk}/rates/")["finding"]
    credit = f"workflows/{server.one('workflows/', project_id='agents')['id']}/steps/?side="
    for side, retried in (("current", ["edit", "test"]), ("shadow", ["edit"])):
        assert [row["step_id"] for row in server.get(credit + side)["results"] if row["retried"]] == retried
    gate = server.command("gate", *SCOPE.values())
    assert gate.returncode == 1 and "“test” fails in" in gate.stdout

    agent("port", "--mended")
    wait_for(lambda: unmet() == [])
    intake = server.rows("intakes/", project_id="agents")[0]
    assert len(server.rows("runs/", input_ref=intake["input_ref"], **SCOPE)) == 1
    proposal = server.ok("POST", "decisions/", {**SCOPE, "action": "cut_over", "reason": "No worse"}, role="operator")
    decision = server.ok("POST", f"decisions/{proposal['id']}/approve/", {"reason": "Agreed"})
    assert (decision["state"], decision["evidence"]["rates"]["results"][0]["pairs"]) == ("approved", 100)
