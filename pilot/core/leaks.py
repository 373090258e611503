"""The leak screen: finds the shapes of URLs, paths, addresses and credentials. It never looks for mere words."""

import re

from pilot.core.errors import UnsafeMetadataError

_URL = re.compile(
    r"[a-z0-9]:\\?/\\?/"
    r"|[a-z0-9]%3a%2f%2f"
    r"|(?<![\w/:])//[\w-]+\.[a-z]"
    r"|(?<![\w.-])www\.[\w-]+\.[a-z]{2}"
    r"|\bdata:[a-z]+/[\w.+-]+[;,]",
    re.IGNORECASE,
)
_ABSOLUTE_PATH = re.compile(
    r"""(?:^|[\s"'`(\[{=:,;|>@‘“])(?:/[\w.~$-]+/|/[^\W\d][\w.-]|/\.\w|~[\w-]*/[\w.])"""
    r"|</[\w.-]+/\w"
    r"|(?<![^\W_])[A-Za-z]:(?:\\|/[^/])"
    r"|\\\\[\w.?$-]+\\"
)
# `name@1.2.3-rc.one` and `icon@2x.png` are versions, not addresses.
_EMAIL = re.compile(r"""[\w+"'-](?:@|%40)(?!v?\d+\.[\dx]+\b|\dx\.)(?:[\w-]+\.)+[^\W\d_]{2,}""")
_PRIVATE_KEY = re.compile(r"BEGIN[ _A-Z0-9]{0,30}PRIVATE[ _]KEY|PuTTY-User-Key-File")
_CREDENTIAL = re.compile(
    r"gh[pousr]_[A-Za-z0-9]{30}"
    r"|github_pat_\w{22}"
    r"|gl(?:pat|rt|dt)-[\w-]{20}"
    r"|xox[abeprs]-\d[\w-]{8}|xapp-\d-\w{8}"
    r"|A[KS]IA[0-9A-Z]{16}"
    r"|AIza[\w-]{35}|ya29\.[\w-]{20}"
    r"|sk-(?<![A-Za-z0-9]sk-)(?:[a-z0-9]+-){0,2}(?:[A-Za-z0-9]{20}|(?=[\w-]*[A-Z])(?=[\w-]*\d)[\w-]{32})"
    r"|[sr]k_(?:live|test)_(?<![A-Za-z0-9].{8})[A-Za-z0-9]{16}|whsec_[A-Za-z0-9]{24}"
    r"|npm_[A-Za-z0-9]{36}|pypi-Ag[\w-]{30}|hf_[A-Za-z0-9]{30}"
    r"|SG\.[\w-]{20,}\.[\w-]{20}|hvs\.[\w-]{24}|dop_v1_[0-9a-f]{40}|shp(?:at|ss)_[0-9a-f]{32}"
    r"|AGE-SECRET-KEY-1\w{20}"
    r"|pilot_[0-9a-f]{12}_[\w-]{32}"
    r"|eyJ[\w-]{8,}\.[\w-]{2,}\."
)
_AUTHORIZATION = re.compile(
    r"\b[Bb]earer\s+(?=[\w.~+/=-]*[\dA-Z])[\w.~+/=-]{16}|(?i:\bauthorization\W{1,4}(?:basic|bearer|token)\s+\S)"
)
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret|token|credentials?|(?:api|access|secret|private|account)[_-]?key)"
)
# A bare colon is left alone: `secret:rotate` is how refs are commonly spelled.
_ASSIGNMENT = re.compile(
    rf"""{_SECRET_NAME}(?:["']?\s*=\s*\S|["']\s*:\s*["'][^"'])"""
    r"|(?<![\w-])(?:pass(?:word|wd|phrase)|(?:x-)?api[_-]?key|client[_-]secret):\s+\S",
    re.IGNORECASE,
)
_SHORTEST_CREDENTIAL = 14

_DESCRIPTIONS = {
    "url": "a URL",
    "absolute_path": "an absolute path",
    "email_address": "an e-mail address",
    "private_key": "a private key",
    "credential": "a credential",
    "secret_assignment": "a secret being assigned",
}


def find_leak(text: str) -> str | None:
    """The rule that `text` breaks, or None."""
    # Each pattern sits behind a test for a character it needs: most refs then cost one search.
    has_slash = "/" in text or "\\" in text
    if (has_slash or "%" in text or "ww." in text or "WW." in text) and _URL.search(text):
        return "url"
    if has_slash and _ABSOLUTE_PATH.search(text):
        return "absolute_path"
    if ("@" in text or "%40" in text) and _EMAIL.search(text):
        return "email_address"
    if len(text) >= _SHORTEST_CREDENTIAL:
        if ("PRIVATE" in text or "PuTTY" in text) and _PRIVATE_KEY.search(text):
            return "private_key"
        if _CREDENTIAL.search(text) or (" " in text and _AUTHORIZATION.search(text)):
            return "credential"
    if ("=" in text or (":" in text and (" " in text or '"' in text or "'" in text))) and _ASSIGNMENT.search(text):
        return "secret_assignment"
    return None


def screen_for_leaks(text: str) -> str:
    """Returns `text` unchanged, or raises UnsafeMetadataError."""
    if rule := find_leak(text):
        raise UnsafeMetadataError(rule, f"looks like it holds {_DESCRIPTIONS[rule]}; send an id or a hash instead")
    return text
