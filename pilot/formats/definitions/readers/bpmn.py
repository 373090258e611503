"""BPMN 2.0: each flow node is a step, over all processes and subprocesses. The diagram counts for nothing."""

import re
from collections import defaultdict
from typing import Any

from pilot.formats.definitions.builder import DefinitionBuilder
from pilot.formats.definitions.syntaxes.xml import Element
from pilot.formats.definitions.tree import Parsed, fingerprint, unordered

SHAPE = "a `definitions` element in the BPMN 2.0 namespace"

_MODEL = "omg.org/spec/BPMN/20100524/MODEL"
_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_SUBPROCESSES = {"subProcess", "adHocSubProcess", "transaction"}
_FLOW_NODES = {
    *_SUBPROCESSES,
    *("task", "callActivity"),
    *(f"{kind}Task" for kind in ("service", "user", "script", "send", "receive", "manual", "businessRule")),
    *(f"{kind}Event" for kind in ("start", "end", "boundary", "intermediateCatch", "intermediateThrow")),
    *(f"{kind}Gateway" for kind in ("exclusive", "inclusive", "parallel", "eventBased", "complex")),
}
# The drawing, notes on it, and lists that only repeat the sequence flows.
_LAYOUT = {"BPMNDiagram", "textAnnotation", "association", "group", "category", "incoming", "outgoing"}
# Signavio and Bizagi keep label positions, colours and the number of the last save among a node's extensions.
_EDITOR_SETTINGS = {"signavioMetaData": "metaKey", "signavioDiagramMetaData": "metaKey", "BizagiProperty": "name"}
_APPEARANCE = re.compile(r"\w*color|revisionid|messageposition|textDirection", re.IGNORECASE)
_WRAPPERS = {"extensionElements", "BizagiExtensions", "BizagiProperties"}
_THROWS = {"errorEventDefinition", "cancelEventDefinition", "linkEventDefinition"}
_NOT_OWN = {*_FLOW_NODES, "sequenceFlow", "laneSet"}
_IN_ANY_ORDER = {*_SUBPROCESSES, "definitions", "process", "collaboration", "laneSet", "lane"}


def recognizes(document: Any) -> bool:
    return isinstance(document, Element) and document.name == "definitions" and document.namespace.endswith(_MODEL)


def read(parsed: Parsed, builder: DefinitionBuilder) -> None:
    root: Element = parsed.documents[0]
    builder.read_comments(parsed.comments)
    processes = [child for child in root.children if child.name == "process" and child.namespace == root.namespace]
    if len(processes) == 1:
        builder.workflow = processes[0].attributes.get("id")
    for process in processes:
        _read_flow(process, None, builder)
    # The root's own attributes name the editor that saved the file.
    builder.content = unordered(map(_hash, _content(root)))
    builder.outside = _outside(root, processes)


def _outside(root: Element, processes: list[Element]) -> dict[str, Any]:
    found = defaultdict(list, process=[fingerprint(process.attributes) for process in processes])
    for holder in (root, *processes):
        for child in _content(holder):
            if child.name not in _FLOW_NODES and child.name not in ("process", "sequenceFlow"):
                found[child.name].append(_hash(child))
    return {name: unordered(hashes) for name, hashes in found.items()}


def _read_flow(container: Element, container_id: str | None, builder: DefinitionBuilder) -> None:
    ids = {element.attributes.get("id") for element in container.children}
    defaults = {element.attributes.get("default") for element in container.children} - {None}
    left = {element.attributes.get("sourceRef") for element in container.children if element.name == "sequenceFlow"}
    last_steps = []
    for element in container.children:
        attributes, line = element.attributes, element.line
        if element.namespace != container.namespace:
            continue
        if element.name == "sequenceFlow":
            _connect(element, attributes.get("id") in defaults, builder)
        elif element.name in _FLOW_NODES:
            step_id = builder.add_step(attributes.get("id"), _own_keys(element), line, attributes.get("name"))
            if step_id and element.name == "boundaryEvent":
                # The reference is a qualified name, which some editors write with a prefix.
                host = attributes.get("attachedToRef", "")
                builder.connect([host if host in ids else host.partition(":")[2] or host], [step_id], line, "boundary")
            if step_id and container_id and element.name == "startEvent":
                builder.connect([container_id], [step_id], line, "start")
            if element.name in _SUBPROCESSES:
                _read_flow(element, step_id, builder)
            if step_id and step_id not in left and _goes_on(element):
                last_steps.append(step_id)
    builder.end_with(container_id, last_steps)


def _connect(flow: Element, is_default: bool, builder: DefinitionBuilder) -> None:
    """A name counts as a condition: in a diagram that no engine runs, "yes" and "no" are all there is."""
    attributes, name = flow.attributes, " ".join(flow.attributes.get("name", "").split())
    terms = [name] if name else []
    terms += ["".join(child.text).strip() for child in flow.children if child.name == "conditionExpression"]
    details = [_hash(child) for child in _content(flow) if child.name != "conditionExpression"]
    builder.connect(
        [attributes.get("sourceRef")],
        [attributes.get("targetRef")],
        flow.line,
        title=name or ("default" if is_default else ""),
        condition=[terms, details, str(is_default)] if terms or details or is_default else None,
    )


def _goes_on(node: Element) -> bool:
    """Whether a subprocess that ends at this node is left by its own sequence flows."""
    is_aside = any(node.attributes.get(key) == "true" for key in ("triggeredByEvent", "isForCompensation"))
    return not (is_aside or node.name == "boundaryEvent" or any(child.name in _THROWS for child in node.children))


def _own_keys(node: Element) -> dict[str, Any]:
    body: defaultdict[str, list[Any]] = defaultdict(list, element=[node.name])
    for key in sorted(node.attributes.keys() - {"id", "default", "attachedToRef"}):
        body[key.rpartition(" ")[2]].append(node.attributes[key])
    for child in _content(node):
        if child.name not in _NOT_OWN:
            body[child.name].append(_hash(child))
    return body


def _content(element: Element) -> list[Element]:
    return [child for child in element.children if not _is_layout(child)]


def _is_layout(element: Element) -> bool:
    if key := _EDITOR_SETTINGS.get(element.name):
        return bool(_APPEARANCE.fullmatch(element.attributes.get(key, "")))
    if element.name in _WRAPPERS:
        return all(map(_is_layout, element.children))
    return element.name == "signavioLabel" or (element.name in _LAYOUT and "omg.org/spec/" in element.namespace)


def _hash(element: Element) -> bytes:
    attributes = dict(element.attributes)
    if kind := attributes.get(f"{_XSI} type"):
        attributes[f"{_XSI} type"] = kind.rpartition(":")[2]  # whatever prefix this file gives the namespace
    if element.name.endswith("EventDefinition"):
        attributes.pop("id", None)  # editors make these up
    children = [_hash(child) for child in _content(element)]
    content = unordered(children) if element.name in _IN_ANY_ORDER else children
    return fingerprint([element.namespace, element.name, attributes, "".join(element.text).strip(), content])
