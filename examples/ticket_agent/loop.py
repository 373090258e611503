"""The current side: a runner loop, which reports as it goes."""

from pilot.client import Client, Run

from .agent import AUTOMATION, TRIES, work

LABEL = "1"


def run_all(pilot: Client, tickets: list[str], seed: str) -> None:
    for ticket in tickets:
        with pilot.run(AUTOMATION, run_id=ticket, input_ref=f"jira:{ticket}", workflow_version=LABEL) as run:
            _mend(run, ticket, seed)


def _mend(run: Run, ticket: str, seed: str) -> None:
    tokens = 0
    for step_id, tries in TRIES.items():
        for number in range(tries):
            with run.step(step_id) as step:
                step.status, spent = work(seed, ticket, step_id, number)
            tokens += spent
            if step.status == "ok":
                break
        else:
            run.status = "failed"
            break
    run.fields["tokens"] = tokens
