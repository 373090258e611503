"""XML, with lines and comments. A DOCTYPE is refused, so no entity is ever expanded or fetched."""

from dataclasses import dataclass, field
from xml.parsers import expat

from pilot.core.stepids.definitions import Syntax
from pilot.formats.definitions.tree import MAX_DEPTH, MAX_NODES, Parsed, too_deep, too_many_nodes
from pilot.formats.errors import UnreadableError

_MAX_NAMESPACE_LENGTH = 500  # each name repeats its namespace, which would otherwise multiply a file's size


@dataclass(slots=True, eq=False)
class Element:
    """An attribute with a namespace is keyed "NAMESPACE NAME"."""

    namespace: str
    name: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    text: list[str] = field(default_factory=list)


def parse_xml(text: str) -> Parsed:
    body = text.lstrip()  # a pasted file may begin with a blank line, which XML forbids
    skipped = text.count("\n", 0, len(text) - len(body))
    parser = expat.ParserCreate(namespace_separator=" ")
    stack = [Element("", "", {}, 0)]
    comments: list[tuple[int, str]] = []
    nodes = 0

    def line() -> int:
        return parser.CurrentLineNumber + skipped

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal nodes
        nodes += 2 * (1 + len(attributes))  # an element or an attribute is a key with its value
        if nodes > MAX_NODES:
            raise too_many_nodes(line())
        if len(stack) > MAX_DEPTH:
            raise too_deep(line())
        namespace, _, name = tag.rpartition(" ")
        element = Element(namespace, name, attributes, line())
        stack[-1].children.append(element)
        stack.append(element)

    def refuse_doctype(*_: object) -> None:
        raise UnreadableError("invalid_xml", "has a DOCTYPE, which BPMN does not use; remove it", line=line())

    def check_namespace(_prefix: str, namespace: str | None) -> None:
        if len(namespace or "") > _MAX_NAMESPACE_LENGTH:
            raise UnreadableError(
                "invalid_xml", f"has a namespace of more than {_MAX_NAMESPACE_LENGTH} characters", line=line()
            )

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda data: stack[-1].text.append(data)
    parser.CommentHandler = lambda comment: comments.append((line(), comment))
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartNamespaceDeclHandler = check_namespace
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        refusal = UnreadableError(
            "invalid_xml", f"is not valid XML: {expat.ErrorString(error.code)}", line=error.lineno + skipped
        )
    else:
        return Parsed(Syntax.XML, [*stack[0].children], comments)
    raise refusal
