"""Argo Workflows: a DAG task or a step is `template/name`, over all the documents of a file."""

import re
from typing import Any

from pilot.core.validation.shapes import MAX_REF_LENGTH
from pilot.formats.definitions.draft import Draft
from pilot.formats.definitions.placeholders import PLACEHOLDER
from pilot.formats.definitions.tree import Parsed, Table, Typed, as_list, as_table, is_null

SHAPE = "a `kind` of Workflow, WorkflowTemplate, ClusterWorkflowTemplate or CronWorkflow"

_KINDS = ("Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow")
_OPERAND = re.compile(r"[^\s&|!()][^&|!()]*")
_RESULT = re.compile(r"\.[A-Za-z]+$")  # as in `build.Succeeded`


def recognizes(document: Any) -> bool:
    resource = as_table(document)
    return resource.get("kind") in _KINDS and ("spec" in resource or "steps" not in resource)


def read(parsed: Parsed, draft: Draft) -> None:
    resources = [document for document in parsed.documents if recognizes(document)]
    draft.read_comments(parsed.comments)
    draft.content = resources
    metadata = as_table(resources[0].get("metadata"))
    prefix = metadata.get("generateName")
    name = metadata.get("name") or (prefix.removesuffix("-") if isinstance(prefix, str) else None)
    if isinstance(name, str) and not PLACEHOLDER.search(name):  # every chart would have the same one
        draft.workflow = name
    for resource in resources:
        spec = resource.table("spec")
        for template in map(as_table, (spec.table("workflowSpec") or spec).sequence("templates")):
            _read_dag(template, draft)
            _read_groups(template, draft)


def _read_dag(template: Table, draft: Draft) -> None:
    tasks = [as_table(task) for task in template.table("dag").sequence("tasks")]
    names = {task["name"] for task in tasks if isinstance(task.get("name"), str)}
    for task in tasks:
        step_id = _add(template, task, draft)
        needed = list(as_list(task.get("dependencies")))
        if isinstance(expression := task.get("depends"), str) and not is_null(expression):
            operands = [operand.rstrip() for operand in _OPERAND.findall(expression)]
            needed += [operand if operand in names else _RESULT.sub("", operand) for operand in operands]
        for name in needed:
            draft.connect([_qualified(template, name)], [step_id] if step_id else [], task.line)


def _read_groups(template: Table, draft: Draft) -> None:
    previous: list[str] = []
    for group in template.sequence("steps"):
        members = group if isinstance(group, list) else [group]
        if step_ids := [step_id for member in members if (step_id := _add(template, as_table(member), draft))]:
            draft.connect(previous, step_ids, template.line)
            previous = step_ids


def _add(template: Table, task: Table, draft: Draft) -> str | None:
    body = task.without("name", "dependencies", "depends")
    return draft.add_step(_qualified(template, task.one("name")), body, task.line or template.line)


def _qualified(template: Table, name: Any) -> Any:
    """`template/name`; or the part that is no good, for the draft to say why."""
    parts = (template.get("name"), name)
    for part in parts:
        if not isinstance(part, str) or isinstance(part, Typed) or len(part) > MAX_REF_LENGTH or not part.strip():
            return part
    return "{}/{}".format(*parts)
