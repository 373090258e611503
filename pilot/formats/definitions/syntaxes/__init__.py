"""JSON, TOML, XML and YAML, told apart by how the text begins. Several formats may share a syntax."""

import re

from pilot.formats.definitions.syntaxes.json import parse_json_definition
from pilot.formats.definitions.syntaxes.toml import parse_toml
from pilot.formats.definitions.syntaxes.xml import parse_xml
from pilot.formats.definitions.syntaxes.yaml import parse_yaml
from pilot.formats.definitions.tree import Parsed
from pilot.formats.errors import UnreadableError

_XML = re.compile(r"\s*+<(?!<)")
_JSON = re.compile(r'\s*+\{\s*+["}]')
_TOML = re.compile(r"""(?:\s++|#.*+)*+(?:\[\[?[\w. "'-]++\]|[\w. \t"'-]++=)""")


def parse(text: str, filename: str) -> Parsed:
    if _XML.match(text):
        return parse_xml(text)
    if _TOML.match(text):
        return parse_toml(text)
    if _JSON.match(text):
        try:
            return parse_json_definition(text)
        except UnreadableError:
            if not filename.lower().endswith((".yaml", ".yml")):  # YAML's flow style can begin as JSON does
                raise
    return parse_yaml(text)
