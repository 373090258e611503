"""Argo Workflows: a DAG task or a step is `template/name`, over all the documents of a file."""

import re
from typing import Any

from pilot.core.validation.shapes import MAX_REF_LENGTH
from pilot.formats.definitions.builder import DefinitionBuilder
from pilot.formats.definitions.syntaxes.placeholders import PLACEHOLDER
from pilot.formats.definitions.tree import NotText, Parsed, Table, as_list, as_table, is_null

SHAPE = "a `kind` of Workflow, WorkflowTemplate, ClusterWorkflowTemplate or CronWorkflow"

_KINDS = ("Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow")
_OPERAND = re.compile(r"[^\s&|!()][^&|!()]*")
_RESULT = re.compile(r"\.[A-Za-z]+$")  # as in `build.Succeeded`


def recognizes(document: Any) -> bool:
    resource = as_table(document)
    return resource.get("kind") in _KINDS and ("spec" in resource or "steps" not in resource)


def read(parsed: Parsed, builder: DefinitionBuilder) -> None:
    resources = [document for document in parsed.documents if recognizes(document)]
    builder.read_comments(parsed.comments)
    builder.content = resources
    metadata = as_table(resources[0].get("metadata"))
    prefix = metadata.get("generateName")
    name = metadata.get("name") or (prefix.removesuffix("-") if isinstance(prefix, str) else None)
    if isinstance(name, str) and not PLACEHOLDER.search(name):  # every chart would have the same one
        builder.workflow = name
    for resource in resources:
        spec = resource.table("spec")
        for template in map(as_table, (spec.table("workflowSpec") or spec).sequence("templates")):
            _read_dag(template, builder)
            _read_groups(template, builder)


def _read_dag(template: Table, builder: DefinitionBuilder) -> None:
    tasks = [as_table(task) for task in template.table("dag").sequence("tasks")]
    names = {task["name"] for task in tasks if isinstance(task.get("name"), str)}
    for task in tasks:
        step_id = _add(template, task, builder)
        needed = list(as_list(task.get("dependencies")))
        if isinstance(expression := task.get("depends"), str) and not is_null(expression):
            operands = [operand.rstrip() for operand in _OPERAND.findall(expression)]
            needed += [operand if operand in names else _RESULT.sub("", operand) for operand in operands]
        for name in needed:
            builder.connect([_qualified(template, name)], [step_id] if step_id else [], task.line)


def _read_groups(template: Table, builder: DefinitionBuilder) -> None:
    previous: list[str] = []
    for group in template.sequence("steps"):
        members = group if isinstance(group, list) else [group]
        if step_ids := [step_id for member in members if (step_id := _add(template, as_table(member), builder))]:
            builder.connect(previous, step_ids, template.line)
            previous = step_ids


def _add(template: Table, task: Table, builder: DefinitionBuilder) -> str | None:
    body = task.without("name", "dependencies", "depends")
    return builder.add_step(_qualified(template, task.one("name")), body, task.line or template.line)


def _qualified(template: Table, name: Any) -> Any:
    """`template/name`; or the part that is no good, for the builder to say why."""
    parts = (template.get("name"), name)
    for part in parts:
        if not isinstance(part, str) or isinstance(part, NotText) or len(part) > MAX_REF_LENGTH or not part.strip():
            return part
    return "{}/{}".format(*parts)
