"""Deployment templates put `{{ name }}` and `${Name}` in values, unquoted. To pilot they are text, as typed."""

import re

# Quotes must pair up, so that braces in a string are never joined with braces outside it.
_INSIDE = r"""(?:[^{}"'`\\\n]++|\\.|"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|`[^`\n]{0,200}+`){0,50}+"""
PLACEHOLDER = re.compile(rf"\{{\{{{_INSIDE}\}}\}}|\$\{{(?:{_INSIDE}\{{{_INSIDE}\}})?{_INSIDE}\}}")

# Unicode sets these code points aside for a program's internal use.
_PUNCTUATION, _STAND_INS = '{}[],:#"', "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5\ufdd6\ufdd7"
_HIDE, _SHOW = str.maketrans(_PUNCTUATION, _STAND_INS), str.maketrans(_STAND_INS, _PUNCTUATION)
_LOGIC = re.compile(r"^[ \t]*+(?:\{\{.*\}\}|\{%.*%\}|%\{.*\})[ \t\r]*+$", re.MULTILINE)


def mask(text: str) -> str:
    """Hides each placeholder's punctuation from the YAML parser. An escaped quote is the enclosing string's."""
    return PLACEHOLDER.sub(lambda found: '\\"'.join(part.translate(_HIDE) for part in found[0].split('\\"')), text)


def unmask(scalar: str) -> str:
    return scalar.translate(_SHOW) if _STAND_INS[0] in scalar else scalar


def explain_logic(lines: list[str]) -> str:
    """For a syntax error at these lines. Conditions, loops and includes decide which steps there are."""
    if _LOGIC.search("\n".join(lines)):
        return "; it holds template logic, so render it first, as with `helm template`"
    return ""
