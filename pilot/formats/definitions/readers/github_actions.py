"""GitHub Actions workflows: each job is a step."""

from typing import Any

from pilot.formats.definitions.builder import DefinitionBuilder
from pilot.formats.definitions.tree import Parsed, Table, as_list, as_table

SHAPE = "a top-level `jobs`"


def recognizes(document: Any) -> bool:
    return "jobs" in as_table(document)


def read(parsed: Parsed, builder: DefinitionBuilder) -> None:
    workflow: Table = parsed.documents[0]
    builder.read_comments(parsed.comments)
    builder.content, builder.outside = workflow, workflow.without("jobs")
    for name, value in workflow.table("jobs").entries():
        job = as_table(value)
        if step_id := builder.add_step(name, job.without("needs"), job.line, job.get("name")):
            for needed in as_list(job.get("needs")):
                builder.connect([needed], [step_id], job.line)
