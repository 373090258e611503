"""Reads all that the sides of some runs have sent, with where each report came from."""

from collections import defaultdict
from collections.abc import Collection

from pydantic_core import from_json

from pilot.core.comparison.judge import ImportedRow, Report
from pilot.runs.models.state import Refusal, RunReports
from pilot.storage import bulk


def read_reports(run_ids: Collection[int]) -> defaultdict[int, RunReports]:
    found: defaultdict[int, RunReports] = defaultdict(RunReports)
    if not (ids := list(run_ids)):
        return found
    rows = {
        (run_id, digest): ImportedRow(*row)  # that of the latest import stays
        for run_id, digest, *row in bulk.select(
            "SELECT r.run_id, r.digest, i.id, i.created_ns, r.position, r.row_digest FROM runs_importedreport r"
            " JOIN runs_import i ON i.id = r.source_id WHERE r.run_id IN ({}) ORDER BY i.id + 0",
            ids,
        )
    }
    for run_id, side, document, observed_ns, digest, origin, revision, received_ns, only_imported in bulk.select(
        "SELECT run_id, side, document_json, observed_ns, digest, origin, revision, received_ns, only_imported"
        " FROM runs_observation WHERE run_id IN ({})",
        ids,
    ):
        arrival = (received_ns or observed_ns, bool(only_imported), rows.get((run_id, digest)))
        found[run_id].of(side).append(Report(from_json(document), observed_ns, digest, origin, revision, *arrival))
    query = f"SELECT run_id, {', '.join(Refusal._fields)} FROM runs_refusedreport WHERE run_id IN ({{}})"
    for run_id, *refusal in bulk.select(query, ids):
        found[run_id].refusals.append(Refusal(*refusal))
    return found
