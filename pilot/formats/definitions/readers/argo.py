"""Argo Workflows: a DAG task, a step or a container of a set is `template/name`, over all the resources of a file."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from pilot.core.validation.shapes import MAX_REF_LENGTH
from pilot.formats.definitions.builder import DefinitionBuilder
from pilot.formats.definitions.syntaxes.placeholders import PLACEHOLDER
from pilot.formats.definitions.tree import (
    MAX_TRANSITIONS,
    NotText,
    Parsed,
    Table,
    as_list,
    as_table,
    fingerprint,
    is_null,
    too_many_transitions,
    unordered,
)

SHAPE = "a `kind` of Workflow, WorkflowTemplate, ClusterWorkflowTemplate or CronWorkflow, or a List of them"

_KINDS = ("Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow")
_LISTS = ("List", *(f"{kind}List" for kind in _KINDS))
_HOLDERS = {"dag": "tasks", "containerSet": "containers"}  # of members that name their dependencies
_OPERAND = re.compile(r"[^\s&|!()][^&|!()]*")
_RESULT = re.compile(r"\.[A-Za-z]+$")  # as in `build.Succeeded`


@dataclass(eq=False)
class _Template:
    place: int  # its resource's, in the file
    resource: str | None
    body: Table
    shared: set[tuple[Any, Any]] = field(default_factory=set)  # (template, name) that several resources have
    added: list[tuple[str, Table]] = field(default_factory=list)
    first: list[str] = field(default_factory=list)
    last: list[str] = field(default_factory=list)

    @property
    def name(self) -> str | None:
        return _text(self.body.get("name"))

    @property
    def tasks(self) -> list[Table]:
        return [as_table(task) for holder, key in _HOLDERS.items() for task in self.body.table(holder).sequence(key)]

    @property
    def groups(self) -> list[list[Table]]:
        groups = self.body.sequence("steps")
        return [[as_table(step) for step in (group if isinstance(group, list) else [group])] for group in groups]

    def step_id(self, name: Any) -> Any:
        """`template/name`, led by the resource if another has it too; or the bad part, for the builder to say why."""
        parts: list[Any] = [self.body.get("name"), name]
        for part in parts:
            if not isinstance(part, str) or isinstance(part, NotText) or len(part) > MAX_REF_LENGTH or not part.strip():
                return part
        return "/".join([self.resource, *parts] if self.resource and (self.name, name) in self.shared else parts)


def recognizes(document: Any) -> bool:
    return _is_resource(document) or bool(_listed(document))


def _is_resource(document: Any) -> bool:
    resource = as_table(document)
    return resource.get("kind") in _KINDS and ("spec" in resource or "steps" not in resource)


def _listed(document: Any) -> list[Table]:
    items = as_list(document.get("items")) if as_table(document).get("kind") in _LISTS else []
    return list(filter(_is_resource, items))


def read(parsed: Parsed, builder: DefinitionBuilder) -> None:
    resources = [
        *filter(_is_resource, parsed.documents),
        *(item for each in parsed.documents for item in _listed(each)),
    ]
    builder.read_comments(parsed.comments)
    builder.content = resources
    if (name := _name(resources[0])) and not PLACEHOLDER.search(name):  # every chart would have the same one
        builder.workflow = name
    templates = [
        _Template(place, _name(resource), as_table(body))
        for place, resource in enumerate(resources)
        for body in _workflow_spec(resource).sequence("templates")
    ]
    shared = _shared_names(templates)
    for template in templates:
        template.shared = shared
        _read_tasks(template, builder)
        _read_groups(template, builder)
    _read_calls(templates, builder)
    builder.outside = _outside(resources, templates)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _name(resource: Table) -> str | None:
    metadata = as_table(resource.get("metadata"))
    return _text(metadata.get("name")) or (_text(metadata.get("generateName")) or "").removesuffix("-") or None


def _workflow_spec(resource: Table) -> Table:
    spec = resource.table("spec")
    return spec.table("workflowSpec") or spec


def _shared_names(templates: list[_Template]) -> set[tuple[Any, Any]]:
    members = {
        (template.place, template.name, _text(member.get("name")))
        for template in templates
        for group in (template.tasks, *template.groups)
        for member in group
    }
    return {name for name, resources in Counter(member[1:] for member in members).items() if resources > 1}


def _read_tasks(template: _Template, builder: DefinitionBuilder) -> None:
    tasks = template.tasks
    names = {task["name"] for task in tasks if isinstance(task.get("name"), str)}
    awaited: set[str | None] = set()
    for task in tasks:
        step_id = _add(template, task, builder)
        needs = [*((name, "", None) for name in as_list(task.get("dependencies"))), *_depends(task, names)]
        for name, title, condition in needs:
            source = template.step_id(name)
            builder.connect([source], [step_id] if step_id else [], task.line, title=title, condition=condition)
            awaited.add(_text(source))
        if step_id and not needs:
            template.first.append(step_id)
    template.last += [step_id for step_id, _ in template.added if step_id not in awaited]


def _depends(task: Table, names: set[str]) -> list[tuple[str, str, Any]]:
    """Each task that `depends` names, with the result that it asks for, and its terms. No name is among those."""
    expression = task.get("depends")
    if not isinstance(expression, str) or is_null(expression):
        return []
    if sum(map(expression.count, "&|!()")) > MAX_TRANSITIONS:
        raise too_many_transitions()
    operators = ["".join(between.split()) for between in _OPERAND.split(expression)]
    # Where all must hold, a task's place among the others does not matter.
    shape = fingerprint(operators) if "||" in expression or "!(" in "".join(operators) else None
    needs = []
    for place, operand in enumerate(map(str.rstrip, _OPERAND.findall(expression))):
        name = operand if operand in names else _RESULT.sub("", operand)
        title = f"{'not ' * operators[place].endswith('!')}{operand[len(name) + 1 :]}".strip()
        needs.append((name, title, [title, shape, str(place)] if shape else title))
    return needs


def _read_groups(template: _Template, builder: DefinitionBuilder) -> None:
    previous: list[str] = []
    for group in template.groups:
        if step_ids := [step_id for member in group if (step_id := _add(template, member, builder))]:
            builder.connect(previous, step_ids, template.body.line)
            template.first += [] if previous else step_ids
            previous = step_ids
    template.last += previous


def _add(template: _Template, task: Table, builder: DefinitionBuilder) -> str | None:
    body = task.without("name", "dependencies", "depends")
    if step_id := builder.add_step(template.step_id(task.one("name")), body, task.line or template.body.line):
        template.added.append((step_id, task))
    return step_id


def _read_calls(templates: list[_Template], builder: DefinitionBuilder) -> None:
    local = {(template.place, template.name): template for template in templates}
    named = {(template.resource, template.name): template for template in templates if template.resource}
    callers: defaultdict[_Template, list[str]] = defaultdict(list)
    for template in templates:
        for step_id, task in template.added:
            if reference := as_table(task.get("templateRef")):
                called = named.get((_text(reference.get("name")) or "", _text(reference.get("template"))))
            else:
                called = local.get((template.place, _text(task.get("template"))))
            if called and called.first:
                callers[called].append(step_id)
    for called, step_ids in callers.items():
        builder.call(step_ids, called.first)
        if len(step_ids) == 1:  # from a template that several steps call, lines back would join the wrong ones
            builder.end_with(step_ids[0], called.last)


def _outside(resources: list[Table], templates: list[_Template]) -> dict[str, Any]:
    found: defaultdict[str, list[Any]] = defaultdict(list)
    for resource in resources:
        settings = resource.table("spec").without("workflowSpec") | _workflow_spec(resource)
        for key, value in (resource.without("spec", "status") | settings).items():
            if key != "templates":
                found[key].append(value)
    for template in templates:
        settings = template.body.without("name", "steps", *_HOLDERS)
        for holder, key in _HOLDERS.items():
            settings |= template.body.table(holder).without(key)
        if settings:
            found[f"templates.{template.name}"].append(settings)
    return {key: unordered(values) for key, values in found.items()}
