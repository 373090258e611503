"""YAML, built from the parser's events: scalars stay as typed, and limits apply before anything is expanded."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from pilot.core.stepids.definitions import Syntax
from pilot.core.validation.invisible import INVISIBLE
from pilot.formats.definitions.syntaxes.placeholders import explain_logic, mask, unmask
from pilot.formats.definitions.tree import (
    MAX_ALIAS_BYTES,
    MAX_DEPTH,
    MAX_NODES,
    MAX_STEPS,
    Parsed,
    Table,
    Unquoted,
    fingerprint,
    too_deep,
    too_many_nodes,
    too_many_steps,
)
from pilot.formats.errors import UnreadableError
from pilot.formats.slips import SPECIAL_SPACE, explain_slip

_NOT_ONLY_TEXT = re.compile(
    r"|~|<<|null|true|false|yes|no|on|off|[-+]?\.?\d[\d_]*+\.?\d*+(?:e[-+]?\d+)?", re.IGNORECASE
)
_LINE_BREAK = re.compile(r"\r\n|[\n\r\x85\u2028\u2029]")
# A name may well end in an invisible character, such as a mark of direction.
_PADDED_KEY = re.compile(rf"\A-?(?:{SPECIAL_SPACE.pattern}|{INVISIBLE.pattern})|{SPECIAL_SPACE.pattern}\Z")
_VALUE_WEIGHT = 8  # what a value counts towards the alias limit, beside its text
_STEP_HOLDERS = ("steps", "jobs", "States")


@dataclass(slots=True)
class _Node:
    """A value with its size and height once aliases are expanded. While a collection is open, a list of its items."""

    value: Any
    line: int
    weight: int = _VALUE_WEIGHT
    height: int = 0
    anchor: str | None = None
    tag: str = ""
    is_mapping: bool = False
    key_line: int = 0
    count: int = 1  # of the keys and values in it, and itself


@dataclass
class _Builder:
    stack: list[_Node] = field(default_factory=lambda: [_Node([], 0)])
    anchors: dict[str, _Node] = field(default_factory=dict)
    expanded: int = 0
    count: int = 0
    lines_of_text: set[int] = field(default_factory=set)

    def take(self, event: Any) -> None:
        kind, line = type(event), event.start_mark.line + 1
        if kind is yaml.ScalarEvent:
            if not event.value.isascii():
                self._refuse_padded_key(event, line)
            self._add(_Node(self._scalar(event), line, _VALUE_WEIGHT + len(event.value), 0, event.anchor))
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(self.stack) > MAX_DEPTH:
                raise too_deep(line)
            is_mapping, holder = kind is yaml.MappingStartEvent, self.stack[-1]
            if holder.is_mapping and len(holder.value) % 2:
                line = holder.key_line  # a job or a state is found at its name
            self.stack.append(_Node([], line, _VALUE_WEIGHT, 1, event.anchor, _local_tag(event), is_mapping))
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            node = self.stack.pop()
            if node.tag:
                node.value += ["!", node.tag]
            if node.is_mapping:
                node.value = _table(node.value, node.line)
            self._add(node)
        elif kind is yaml.AliasEvent:
            self._add(self._expand(event.anchor, line))
        elif kind is yaml.DocumentStartEvent:
            self.anchors.clear()

    def _refuse_padded_key(self, event: Any, line: int) -> None:
        """To YAML, a special space is text. A step that is indented with one would become a key of something else."""
        holder = self.stack[-1]
        is_plain_key = holder.is_mapping and not len(holder.value) % 2 and not event.style
        if is_plain_key and (padding := _PADDED_KEY.search(event.value)):
            raise UnreadableError("invalid_yaml", f"has a padded key{explain_slip(padding[0][-1])}", line=line)

    def _scalar(self, event: Any) -> str:
        text = unmask(event.value)
        if "pilot:" in text:  # a line of a script is no comment, though it may look like one
            self.lines_of_text.update(
                range(event.start_mark.line + 2, event.end_mark.line + 1 + bool(event.end_mark.column))
            )
        if event.tag:
            return f"{tag} {text}" if (tag := _local_tag(event)) else text
        return Unquoted(text) if not event.style and _NOT_ONLY_TEXT.fullmatch(text) else text

    def _expand(self, anchor: str, line: int) -> _Node:
        if (node := self.anchors.get(anchor)) is None:
            raise UnreadableError("invalid_yaml", "an alias names no anchor that ends before it", line=line)
        self.expanded += node.weight
        self.count += node.count - 1
        if self.expanded > MAX_ALIAS_BYTES or self.count >= MAX_NODES:
            limits = f"{MAX_NODES:,} keys and values, or {MAX_ALIAS_BYTES // 2**20} MiB"
            raise UnreadableError("alias_expansion", f"aliases expand it to more than {limits}", line=line)
        if len(self.stack) - 1 + node.height > MAX_DEPTH:
            raise too_deep(line)
        return _Node(node.value, line, node.weight, node.height, count=node.count)

    def _add(self, node: _Node) -> None:
        if node.anchor:
            self.anchors[node.anchor] = node
        self.count += 1
        if self.count > MAX_NODES:
            raise too_many_nodes(node.line)
        holder = self.stack[-1]
        holder.value.append(node.value)
        holder.count += node.count
        holder.weight += node.weight
        holder.height = max(holder.height, node.height + 1)
        holder.key_line = node.line
        if len(holder.value) > MAX_STEPS * (1 + holder.is_mapping) and self._is_in_steps():
            raise too_many_steps()

    def _is_in_steps(self) -> bool:
        return len(self.stack) == 3 and any(key in _STEP_HOLDERS for key in self.stack[1].value[-1:])


def parse_yaml(text: str) -> Parsed:
    builder, masked = _Builder(), mask(text)
    try:
        _require_few_nodes(masked)
        for event in yaml.parse(masked, yaml.CBaseLoader):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        start = error.context_mark.line + 1 if error.context_mark else None
        within = f" ({error.context} from line {start})" if start else ""
        cause = f"is not valid YAML: {error.problem}{within}{_likely_cause(text, line or 1, start or 1)}"
        refusal = UnreadableError("invalid_yaml", cause, line=line)
        if "nesting depth" in str(error.problem):  # the scanner reads ahead, and may reach its own limit first
            refusal = too_deep(line)
    except yaml.reader.ReaderError as error:
        line = masked.encode().count(b"\n", 0, error.position) + 1
        refusal = UnreadableError("invalid_yaml", "is not valid YAML: it holds a control character", line=line)
    else:
        comments = [
            (number, line.lstrip(" \t#"))
            for number, line in enumerate(_LINE_BREAK.split(text), 1)
            if "pilot:" in line and line.lstrip().startswith("#") and number not in builder.lines_of_text
        ]
        return Parsed(Syntax.YAML, builder.stack[0].value, comments)
    raise refusal


def _require_few_nodes(text: str) -> None:
    """For a file that looks too full. Counting its events is several times quicker than building their values."""
    if sum(map(text.count, ",:-\n")) <= MAX_NODES:
        return
    count = depth = 0
    for event in iter(yaml.CBaseLoader(text).get_event, None):
        if isinstance(event, yaml.NodeEvent):
            count += 1
            depth += isinstance(event, yaml.CollectionStartEvent)
            if count > MAX_NODES or depth > MAX_DEPTH:
                line = event.start_mark.line + 1 if event.start_mark else None
                raise (too_deep if depth > MAX_DEPTH else too_many_nodes)(line)
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1


def _likely_cause(text: str, line: int, start: int) -> str:
    """The parser's words name none of these, and an editor hides the white space."""
    rows = _LINE_BREAK.split(text)
    nearby = rows[max(line - 2, 0) : line]
    if logic := explain_logic([*rows[start - 1 : start], *nearby]):
        return logic
    if any(row.startswith("```") for row in nearby):
        return "; remove the Markdown fence around it"
    if any(row.lstrip(" ").startswith("\t") for row in nearby):
        return "; indent with spaces, not tabs"
    return "; a no-break space stands here or on the line before" if "\xa0" in "".join(nearby) else ""


def _local_tag(event: Any) -> str:
    """Such as CloudFormation's `!Ref`. It counts as part of the value."""
    return event.tag if event.tag and event.tag.startswith("!") and event.tag != "!" else ""


def _table(items: list[Any], line: int) -> Table:
    pairs, merged = [], []
    for key, value in zip(items[::2], items[1::2], strict=True):
        if type(key) is Unquoted and key == "<<":
            merged += value if isinstance(value, list) else [value]
        elif isinstance(key, str):
            pairs.append((str(key), value))
        else:
            # A list or mapping used as a key. The line break keeps it from being an id.
            pairs.append((f"\n{fingerprint(key).hex()}", value))
    table = Table(pairs, line)
    for source in merged:
        if not isinstance(source, Table):
            raise UnreadableError("invalid_yaml", "`<<` takes a mapping or a list of mappings", line=line)
        for key, value in source.items():
            table.setdefault(key, value)
    return table
