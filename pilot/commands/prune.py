"""`pilot prune`: removes runs that are past retention."""

import argparse
import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

from pilot.core.errors import RefusedError
from pilot.core.phrases import counted

if TYPE_CHECKING:
    from pilot.upkeep.retention import Pruned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--days", type=float, help="keep this many days (default: PILOT_RETENTION_DAYS)")
    parser.add_argument("--project", help="only this project")
    parser.add_argument("--dry-run", action="store_true", help="count, and remove nothing")
    parser.add_argument("--output", choices=["text", "json"], default="text")


def run(arguments: argparse.Namespace) -> int:
    from pilot.config.boot import boot
    from pilot.config.options import MAX_RETENTION_DAYS

    if arguments.days is not None and not 0 < arguments.days <= MAX_RETENTION_DAYS:
        raise RefusedError("out_of_range", f"must be more than 0, and at most {MAX_RETENTION_DAYS}", "--days")
    boot(create=False)
    from django.conf import settings

    from pilot.access.selectors import project_refs
    from pilot.access.services.sign_in import forget_sign_ins
    from pilot.core.actor import LOCAL
    from pilot.upkeep.retention import Pruned, prune

    # An empty variable in a script must not widen the prune to every project.
    if arguments.project is not None and arguments.project not in project_refs(LOCAL):
        raise RefusedError("unknown_project", "is not a project here", "--project")
    days = arguments.days or settings.PILOT.retention_days
    pruned = prune(days, project_ref=arguments.project, dry_run=arguments.dry_run) if days else Pruned()
    if not arguments.dry_run:
        forget_sign_ins()
    if not days:
        print("Retention is off, so every run stays. Give --days, or set PILOT_RETENTION_DAYS.", file=sys.stderr)
    if arguments.output == "json":
        print(json.dumps({"days": days, "dry_run": arguments.dry_run, **asdict(pruned)}))
    elif days:
        _print(pruned, "Would remove" if arguments.dry_run else "Removed", days)
    return 0


def _print(pruned: "Pruned", verb: str, days: float) -> None:
    for row in pruned.automations:
        kept = f"; {row.kept_as_evidence:,} kept as evidence" if row.kept_as_evidence else ""
        print(f"{row.project_id} {row.automation_id}: {counted(row.runs, 'run')}{kept}")
    print(f"{verb} {counted(pruned.runs, 'run')} older than {days:g} {'day' if days == 1 else 'days'}.")
    others = {
        "runless event": pruned.events_without_run,
        "runless execution": pruned.executions_without_run,
        "daily report count": pruned.daily_report_counts,
        "span": pruned.spans,
    }
    if listed := ", ".join(counted(n, noun) for noun, n in others.items() if n):
        print(f"Also: {listed}.")
