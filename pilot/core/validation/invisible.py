"""Characters that show as nothing, or that reorder the text around them. They are spelled out when shown."""

import re

INVISIBLE = re.compile(
    r"[\xad\u061c\u115f\u1160\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb"
    r"\U000e0000-\U000e007f]"
    # Persian, Indic scripts and emoji need their joiners, which stand after a character of their own.
    r"(?<![^\x00-\u05ff][\u200c\u200d])"
)


def spelled_out(text: str) -> str:
    """`[U+202E]` in place of each."""
    return text if text.isascii() else INVISIBLE.sub(lambda found: f"[U+{ord(found[0]):04X}]", text)
