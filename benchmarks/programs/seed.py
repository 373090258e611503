"""Fills a new home with RUNS runs, through pilot's own ingest, and prints a token and a session cookie."""

import gc
import json
import sys
from itertools import islice

from benchmarks import workload
from benchmarks.figures import confirm
from pilot.config.boot import boot
from pilot.core.roles import Role


def main(runs: int) -> None:
    boot()
    from django.conf import settings
    from django.db import connection
    from django.test import Client

    from benchmarks.programs.baselines import PlainEvent
    from pilot.access.models import User
    from pilot.access.schemas import NewToken
    from pilot.access.services.tokens import create_token
    from pilot.core.actor import LOCAL

    with connection.schema_editor() as editor:
        editor.create_model(PlainEvent)
    if runs:
        _fill(runs)
        if connection.vendor == "postgresql":
            connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have over the weeks
    browser = Client()
    browser.force_login(User.objects.create(username="reviewer", role="approver"))
    cookie = f"{settings.SESSION_COOKIE_NAME}={browser.cookies[settings.SESSION_COOKIE_NAME].value}"
    print(json.dumps({"token": create_token(LOCAL, NewToken(owner="bench-bot", role=Role.APPROVER)), "cookie": cookie}))
    connection.close()


def _fill(runs: int) -> None:
    from pilot.core.actor import LOCAL
    from pilot.jobs.services import run_next
    from pilot.runs.ingest.services import ingest
    from pilot.runs.triage.schemas import NewRule
    from pilot.runs.triage.services import add_rule
    from pilot.versions.schemas import VersionSubmission
    from pilot.versions.services import submit_version

    project = workload.BUSIEST[0]
    for label, steps in (("1", workload.STEPS), ("2", (*workload.STEPS, "refund"))):
        source = json.dumps(workload.definition(steps, label))
        submit_version(LOCAL, VersionSubmission(project_id=project, source=source))
    add_rule(LOCAL, NewRule(project_id=project, kind="ignore", field="fields", key="noise", reason="It is noise"))
    while run_next():
        pass
    gc.set_threshold(50_000)  # as in a web process
    history = workload.history(runs)
    while chunk := list(islice(history, 2000)):
        events = ingest(LOCAL, "events", [event for _, events in chunk for event in events])
        sides = ingest(LOCAL, "observations", [side for sides, _ in chunk for side in sides])
        confirm(not events.errors and not sides.errors, "the seeded records would be accepted")


if __name__ == "__main__":
    main(int(sys.argv[1]))
