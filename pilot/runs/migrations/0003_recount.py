"""Carries decisions on divergences over, and starts a recount. Until a worker has done that, readiness waits."""

import json
import time
from typing import Any

from django.db import migrations


def carry_decisions_over(apps: Any, schema_editor: Any) -> None:
    now_ns = time.time_ns()
    for sql, values in (
        (
            "UPDATE runs_run SET joined_ns = CASE WHEN time_ns < %s THEN time_ns ELSE %s END"
            " WHERE divergence_id IS NOT NULL",
            [now_ns, now_ns],
        ),
        (
            "UPDATE runs_divergence SET last_joined_ns = %s, decision = CASE WHEN decided_ns IS NULL THEN ''"
            " WHEN decided_ns = accepted_through_ns THEN 'accepted' ELSE 'fixed' END",
            [now_ns],
        ),
        (
            "INSERT INTO runs_acceptance (run_id, divergence_id, shadow_digest) SELECT r.id, d.id, r.shadow_digest"
            " FROM runs_divergence d JOIN runs_run r ON r.divergence_id = d.id AND r.time_ns <= d.accepted_through_ns",
            [],
        ),
    ):
        schema_editor.execute(sql, values)
    for divergence in apps.get_model("runs", "Divergence").objects.filter(decision="fixed", signature__gte=0):
        if newest := divergence.runs.order_by("-time_ns", "-pk").first():
            divergence.fix_keys = [
                [field, key]
                for field, key, current, _, excused_by, _ in json.loads(newest.differences_json or "[]")
                if field in ("steps", "fields")
                and excused_by in (None, "divergence")
                and current not in (None, "")
                and not (field == "steps" and current["status"] == "skipped")
            ]
            divergence.save(update_fields=["fix_keys"])


def start_recount(apps: Any, schema_editor: Any) -> None:
    schema_editor.execute(
        "UPDATE runs_run SET first_event_ns = (SELECT MIN(observed_ns) FROM runs_event WHERE run_id = runs_run.id)"
        " WHERE last_event_ns IS NOT NULL"
    )
    schema_editor.execute("DELETE FROM runs_steptally")
    schema_editor.execute(
        "UPDATE runs_automation SET generation = generation + 1, rejudge_position = NULL, rejudge_done = 0,"
        " rejudge_total = (SELECT COUNT(*) FROM runs_run WHERE automation_id = runs_automation.id)"
    )
    if automation_ids := list(apps.get_model("runs", "Automation").objects.order_by("pk").values_list("pk", flat=True)):
        jobs = apps.get_model("jobs", "Job").objects
        jobs.create(name="runs.rejudge", payload={"automation_ids": automation_ids}, due_ns=time.time_ns())


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial"), ("runs", "0002_evidence")]
    operations = [migrations.RunPython(carry_decisions_over), migrations.RunPython(start_recount)]
