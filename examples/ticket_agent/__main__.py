"""python -m ticket_agent intake|loop|port: needs PILOT_URL, and an operator's PILOT_TOKEN."""

import argparse
import json
import os
import secrets
import sys
from itertools import pairwise
from pathlib import Path
from urllib.request import Request, urlopen

from pilot.client import Client

from . import agent, loop


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ticket_agent", description=__doc__)
    parser.add_argument("part", choices=("intake", "loop", "port"))
    parser.add_argument("--tickets", type=int, default=600, help="default: %(default)s")
    parser.add_argument("--seed", default=secrets.token_hex(), help="makes the dice repeat")
    parser.add_argument("--mended", action="store_true", help="runs the port without its planted fault")
    parser.add_argument("--db", type=Path, default=Path("ticket-agent.sqlite3"), help="where DBOS keeps its history")
    arguments = parser.parse_args()
    if not (os.environ.get("PILOT_URL") and os.environ.get("PILOT_TOKEN")):
        parser.error("set PILOT_URL and PILOT_TOKEN")
    try:
        _run(arguments, agent.tickets(arguments.tickets))
    except OSError as fault:
        sys.exit(f"pilot did not take it: {fault}")


def _run(arguments: argparse.Namespace, tickets: list[str]) -> None:
    if arguments.part == "intake":
        for ticket in tickets:
            _post("intakes", kind="jira_issue_key", ticket_key=ticket)
        print(f"Took in {len(tickets)} tickets.")
        return
    with Client(project_id=agent.PROJECT) as pilot:
        if arguments.part == "loop":
            _record_version(loop.LABEL)
            loop.run_all(pilot, tickets, f"{arguments.seed} {loop.LABEL}")
        else:
            from . import port  # the loop runs without DBOS

            label = port.MENDED if arguments.mended else port.FAULTY
            _record_version(label)
            port.run_all(pilot, tickets, f"{arguments.seed} {label}", label, arguments.db)
        pilot.flush(60)
    if dropped := pilot.stats().dropped:
        sys.exit(f"Some reports were dropped: {dropped}")
    print(f"Ran and reported {len(tickets)} tickets.")


def _record_version(label: str) -> None:
    definition = {
        "workflow": agent.AUTOMATION,
        "version": label,
        "steps": [{"id": step_id} for step_id in agent.TRIES],
        "transitions": [{"from": before, "to": after} for before, after in pairwise(agent.TRIES)],
    }
    _post("versions", source=json.dumps(definition))


def _post(route: str, **body: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['PILOT_TOKEN']}", "Content-Type": "application/json"}
    content = json.dumps({"project_id": agent.PROJECT, **body}).encode()
    urlopen(Request(f"{os.environ['PILOT_URL'].rstrip('/')}/api/v1/{route}/", content, headers), timeout=30).close()


if __name__ == "__main__":
    main()
