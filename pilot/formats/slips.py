"""Why a typed or pasted file is refused, where its parser's words do not say. Nothing of the file is repeated."""

import re

from pilot.core.validation.invisible import INVISIBLE

# What follows it in the parser's message may be a key of the file.
_TOML_CAUSE = re.compile(r"[A-Za-z ]*(?:'[][=.]{1,2}'[A-Za-z/ ]*)?")
_TOML_PLACE = re.compile(r"\(at line (\d+), column (\d+)\)$")
SPECIAL_SPACE = re.compile(r"[^\S\x00-\x7f]")
_SLIPS = {
    re.compile("`"): "remove the Markdown fence or the backtick",
    INVISIBLE: "an invisible character stands there; delete it",
    SPECIAL_SPACE: "a no-break space, or another special one, stands there; type a plain one",
    re.compile("[\u201c\u201d\u201e\u2018\u2019]"): "a curly quotation mark stands there; type a straight one",
}


def explain_slip(character: str) -> str:
    """For the character at which a parser stopped. An editor hides these, or draws them much like the right one."""
    return next((f"; {advice}" for slip, advice in _SLIPS.items() if slip.match(character)), "")


def toml_fault(error: ValueError, text: str) -> tuple[int, str]:
    """The line, and what is wrong in it."""
    cause = _TOML_CAUSE.findall(str(error))[0].strip()
    if not (place := _TOML_PLACE.search(str(error))):
        return text.rstrip().count("\n") + 1, cause
    line, column = map(int, place.groups())
    character = text.replace("\r\n", "\n").split("\n", line)[line - 1][column - 1 : column]
    if character == "\r":
        return line, "a line ends in CR alone; save the file with LF or CRLF"
    if not (advice := explain_slip(character)) and character.isalpha() and cause == "Invalid value":
        advice = "; text needs quotation marks, and true and false are in lower case"
    return line, f"{cause} at column {column}{advice}"
