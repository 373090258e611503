"""The leak screen: finds the shapes of URLs, paths, addresses and credentials. It never looks for mere words.

Every text of every report comes through here. So each branch of a pattern begins with a literal, which lets `re` skip
ahead, and looks behind only then; and no repeat is open-ended if it could run over the start of another match.
"""

import re
from urllib.parse import unquote

from pilot.core.errors import UnsafeMetadataError
from pilot.core.validation.accounts import has_card_number, has_iban
from pilot.core.validation.secret_names import OUTCOME, is_secret_under, names_an_action

# Matched against lower case.
_URL = re.compile(
    r":(?<=[a-z0-9]:)//"
    r"|/(?<![\w/:]/)/(?:[\w-]+\.)+[a-z]+(?![\w.-]*+(?:/[\w./-]{0,200}+)?:[a-z])"  # but not a build target, //a.b/c:d
    r"|w(?<![\w.-]w)ww\.[\w-]+\.[a-z]{2}"
    r"|d(?<!\wd)ata:(?:text|image|audio|video|font|application)/[\w.+-]+[;,]"
    r"|j(?<!\wj)dbc:\w+:"
    r"|\.(?<=\w\.)[a-z]{2,12}(?::\d{2,5})?/[\w./-]{0,200}+\?\w+="
    r"|hooks\.slack\.com/\w|discord(?:app)?\.com/api/webhooks/"
)

_OPENS_A_VALUE = r"""[\s"'`(\[{=:,;|>@&!‘“„«「（：，]"""
_SYSTEM_FOLDER = r"(?:home|Users|root|tmp|var|etc|usr|opt|srv|mnt)/"
# One base64 digest in 64 begins with a slash. These are the lengths of MD5, SHA-1, SHA-256 and SHA-512.
_REST_OF_A_DIGEST = r"(?:[A-Za-z0-9+/]{21}==|[A-Za-z0-9+/]{26}=|[A-Za-z0-9+/]{42}=|[A-Za-z0-9+/]{85}==)(?![\w/])"
_ABSOLUTE_PATH = re.compile(
    rf"/(?:(?<=^/)|(?<={_OPENS_A_VALUE}/))(?<!:log-group:/)(?!{_REST_OF_A_DIGEST})"
    rf"(?:[\w.~$@+-]{{1,255}}+/|[^\W\d][\w.-]|\.\w|/+{_SYSTEM_FOLDER})"
    rf"|/(?:(?<=[\u3040-\u9fff]/)|(?<=^-[A-Za-z]/)|(?<=\s-[A-Za-z]/)){_SYSTEM_FOLDER}"
    r"|/(?<=</)[\w.-]+/\w"
    rf"|~(?:(?<=^~)|(?<={_OPENS_A_VALUE}~))(?:[^\W\d][\w-]*)?[/\\][\w.]"
    r"|\$\{?HOME\}?/|%(?:USERPROFILE|(?:LOCAL)?APPDATA)%[/\\]"
    r"|:(?<=[A-Za-z]:)(?<![^\W_].:)(?:\\|/[^/])"
    r"|\\(?:\\[\w.?$-]+\\|(?<![\w.\\]\\)(?:Users|Windows|Program Files)\\)"
)
# After an HTTP method, it is a route: unless it has a query, begins in a system's folder, or is a file in a folder.
_ROUTE = re.compile(
    rf"\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|ANY)[ :](?!/+{_SYSTEM_FOLDER}[\w.])"
    r"(?:/(?:[\w.*~$-]|:\w|\{[\w:*+]++\}|<[\w:]++>|\[[\w.]++\])*+)++(?![?\\])"
)
_FILE_IN_A_FOLDER = re.compile(r"/.*/.*\w\.(?!json$|xml$|html$)[A-Za-z]\w{0,6}$")

# After the @ of a version, a date, a file's name or a systemd unit, there is no mail domain. Nor is a private host one.
_VERSION_OR_DATE = r"(?:v\d+\.|\d+\.[\dx]+\b|\dx\.|\d{4}-\d\d-\d\d)"
_MAIL_DOMAIN = (
    r"[\w.-]{1,253}?\.(?:com|org|net|edu|gov|io|co|ai|app|eu|uk|de|fr|nl|us|ca|au|jp|cn|in|br|test|example)\b"
)
_NOT_A_TOP_DOMAIN = r"(?:service|timer|socket|csv|jsonl?|ya?ml|txt|log|png|svg|gz|tar|parquet)\b"
_PRIVATE_HOST = r"[\w.-]{1,253}?\.(?i:internal|local|localdomain|localhost|lan|svc|consul|home\.arpa)(?!\.?[\w-])"
_EMAIL = re.compile(
    rf"""@(?<=[\w+"'.-]@)(?:(?!{_VERSION_OR_DATE})|(?=(?i:{_MAIL_DOMAIN})))(?!{_PRIVATE_HOST})"""
    rf"(?:[\w-]+\.)+(?!{_NOT_A_TOP_DOMAIN})[^\W\d_]{{2,}}"
)
# user:password@host, as drivers spell it without a scheme. `image:tag@sha256:…`, `job:daily@02:00` and
# `nuget:name@4.0.0.1` have the same outline, so a host is one with a port, or a private one.
_HOST_AND_PORT = r"(?!sha\d+:|v\d+:)(?:[A-Za-z][\w.-]*+|\d+\.\d+\.\d+\.\d+|\[[\da-f:]++\]):\d{2,5}\b"
_PRIVATE_ADDRESS = r"(?:(?:10|127)\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+|localhost\b"
_CONNECTION = re.compile(rf":[^\s:]{{1,100}}?@(?:tcp\(|unix\(|{_HOST_AND_PORT}|{_PRIVATE_ADDRESS}|{_PRIVATE_HOST})")
# Only these programs' `-p` takes a password. To most others it is a port.
_PASSWORD_FLAG = re.compile(
    r"\b(?:(?:mysql|mariadb)[\w-]*+ (?:.{0,200}? )?-p[^\s-]"
    r"|(?:sshpass|mongo\w*+|docker login) (?:.{0,200}? )?-p ?[^\s-]"
    r"|redis-cli (?:.{0,200}? )?-a \S|(?:sqlcmd|bcp) (?:.{0,200}? )?-P ?\S)"
)

_PRIVATE_KEY = re.compile(
    r"(?:BEGIN|END)[ _+A-Z0-9-]{0,30}PRIVATE[ _+-]?KEY(?: BLOCK)? ?--|BEGIN[ _A-Z0-9]{0,30}PRIVATE[ _]KEY"
    r"|--begin[ a-z0-9]{0,30}private key|PuTTY-User-Key-File"
    # In base64: the start of an OpenSSH key, and the common PEM headers.
    r"|b3BlbnNzaC1rZXktdjE|LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFURS|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)"
)

_ALNUM, _HEX = "[A-Za-z0-9]", "[0-9a-f]"
# Random text has a long unbroken stretch, or jumbles cases and digits. A name made of words and dates does neither.
_RANDOM = rf"(?=[\w-]{{0,40}}?(?:{_ALNUM}{{13}}|\d[a-z]|[a-z][A-Z\d][A-Z]|[A-Z]{{2}}[a-z]))"
_WORDS = r"(?:(?:[A-Z]?[a-z]{1,12}+\d?|\d{1,8}+)(?:[_-]|(?![\w-]))){3,20}+(?![\w-])"


def _at_word_start(prefix: str) -> str:
    return rf"{re.escape(prefix)}(?<!{_ALNUM}{'.' * len(prefix)})"


_KEY_FORMATS = (
    rf"gh[pousr]_{_ALNUM}{{20}}|github_pat_\w{{22}}",
    rf"glpat-[\w-]{{20}}|glsa_{_ALNUM}{{32}}",
    rf"gl(?:rtr?|dt|ptt|cbt|soat|oas|ft|imt|agent)-(?!{_WORDS})[\w-]{{20}}",
    rf"xox[abceprs]-(?:\d[\w-]{{8}}|{_ALNUM}{{16}})|xapp-\d-\w{{8}}",
    rf"AKIA[0-9A-Z]{{16}}|{_at_word_start('ASIA')}[0-9A-Z]{{16}}(?!{_ALNUM})",
    r"AIza[\w-]{35}|ya29\.[\w-]{20}|GOCSPX-[\w-]{24}|ATATT3[\w-]{40}|AGE-SECRET-KEY-1\w{20}",
    rf"{_at_word_start('sk-')}(?:[a-z0-9]{{1,12}}-){{0,2}}"
    rf"(?:{_ALNUM}{{20}}|(?=[a-z0-9_-]{{0,40}}+[A-Z]){_RANDOM}[\w-]{{32}})",
    *(rf"{_at_word_start(prefix)}(?:live|test)_{_ALNUM}{{16}}" for prefix in ("sk_", "rk_")),
    rf"whsec_{_ALNUM}{{24}}|sq0(?:atp|csp)-[\w-]{{22}}|shp(?:at|ss)_{_HEX}{{32}}|dop_v1_{_HEX}{{40}}",
    rf"npm_{_ALNUM}{{36}}|pypi-Ag[\w-]{{30}}|rubygems_{_HEX}{{48}}|dckr_pat_[\w-]{{24}}",
    rf"hf_{_ALNUM}{{30}}|gsk_{_ALNUM}{{48}}|xai-{_ALNUM}{{70}}|pplx-{_ALNUM}{{48}}|dapi{_HEX}{{32}}",
    rf"sntry[su]_{_ALNUM}{{30}}|lin_api_{_ALNUM}{{40}}|ntn_{_ALNUM}{{40}}|PMAK-{_HEX}{{24}}-|tskey-[a-z]+-{_RANDOM}",
    rf"{_at_word_start('SG.')}[\w-]{{20,40}}\.[\w-]{{20}}|hv[sb]\.{_RANDOM}[\w-]{{24}}|\.atlasv1\.[\w-]{{40}}",
    rf"\$2[aby]\$\d\d\$[./A-Za-z0-9]{{53}}|\$argon2(?:id|i|d)\$v=|pilot_{_HEX}{{12}}_[\w-]{{32}}",
    rf"eyJhbGciOi|eyJ0eXAiOi|{_at_word_start('eyJ')}[\w-]{{8,400}}+\.[\w-]{{2,512}}+\.|\.eyJ[\w-]{{8,512}}+\.",
)
_CREDENTIAL = re.compile("|".join(_KEY_FORMATS))
_SHORTEST_CREDENTIAL = 14
# Most long values that are new in each report: a digest, a number, a UUID or a time. None needs a further look.
_PLAIN_ID = re.compile(r"(?:sha256:)?[0-9a-f]++(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|-\d\d-\d\d[\dT:.+Z-]*+)?")

# The patterns from here on are slower, and run only on text that has one of these words. All match lower case.
_TELLING_WORD = re.compile(r"pass|pwd|secret|token|credential|key|auth|basic|bearer|sig|session|curl|cookie")
_END = r"(?![^\s,;)}])"
_OUTCOME = rf"(?:{OUTCOME}|not|is|was)\.?{_END}"
_PASSWORD = r"pass(?:word|wd|phrase|code)"
_KEY = r"(?:api|access|secret|private|account|signing|encryption|master|license)[_-]?key"
_SECRET_NAME = rf"(?:{_PASSWORD}\d?|pwd|(?:db|sql|smtp)_pass|secret|token|credentials?|{_KEY}(?:_base)?)"
_HAS_LETTER_AND_DIGIT = r"(?=[^\s\d-]{0,60}\d)(?=[^\sa-z-]{0,60}[a-z])"
_LIKE_A_PASSWORD = rf"{_HAS_LETTER_AND_DIGIT}(?!sha\d+[:-])[^\s:/-]{{6}}"
_LIKE_A_KEY = rf"{_HAS_LETTER_AND_DIGIT}[a-z0-9+/]{{12}}"
_AUTHORIZATION = re.compile(
    rf"\bbearer(?:\s+|:)(?![a-z]+(?:exception|error)\b)(?=\S{{0,40}}?(?:[a-z]\d|\d[a-z]|\w{{16}}))[\w.~+/=-]{{16}}"
    r"|\bbasic [a-z0-9+/]{10,200}+==?(?![\w=])"
    rf"|authorization[\"']?\s?[:=]\W{{0,3}}(?:basic|bearer|token)[\s:]+(?!{_OUTCOME})\S"
    r"|\bcurl\b.{0,200}?\s(?:-u|--user)\s*[^\s:]{1,100}:\S"
    r"""|\bcookie["']?\s?[:=]\W{0,3}[\w.-]{1,100}+=[^\s;]"""
)
# A colon alone assigns nothing: `secret:rotate` and `reset-password:user7` are how refs are commonly spelled.
_ASSIGNMENT = re.compile(
    rf"""{_SECRET_NAME}(?:["']?\s*:?=\s*(?!(?:true|false|null|none){_END})\S|["']\s*:\s*["'][^"']|:\s?["'][^"'\s])"""
    rf"|(?<![\w-])(?:{_PASSWORD}|(?:x-)?api[_-]?key|client[_-]secret):\s+(?!{_OUTCOME})\S"
    rf"""|(?:{_PASSWORD}["']?:\s+|(?<![\w:/.-]){_PASSWORD}:|--{_PASSWORD}\s+|\bpass=){_LIKE_A_PASSWORD}"""
    rf"|(?:(?:{_SECRET_NAME}|api key)(?::|\s=)\s+|(?<![\w:/.-])x-api-key:|--[\w-]{{0,30}}?{_SECRET_NAME}\s+)"
    rf"{_LIKE_A_KEY}"
    rf"|(?<![a-z])(?:api key|auth|sig|x-(?:amz|goog)-signature|j?sessionid)={_LIKE_A_KEY}"
    rf'|<{_PASSWORD}>[^<]|"{_PASSWORD}":\s*\d{{4}}'
)
# `DB_PASSWORD: hunter`. Matched as typed, as a name's capitals tell it from a word of a sentence.
_LABELLED = re.compile(r"(?<![\w.-])([\w.-]{1,100}+):(?=( *+)(\S{1,100}+))")
_AN_OUTCOME = re.compile(_OUTCOME)

_DESCRIPTIONS = {
    "url": "a URL",
    "absolute_path": "an absolute path",
    "email_address": "an e-mail address",
    "private_key": "a private key",
    "credential": "a credential",
    "secret_assignment": "a secret being assigned",
    "account_number": "a card or bank account number",
}


def find_leak(text: str) -> str | None:
    """The rule that `text` breaks, or None."""
    if len(text) >= _SHORTEST_CREDENTIAL and _PLAIN_ID.fullmatch(text):
        return None
    rule = _find_shape(text)
    if rule is None and ("%" in text or "\\" in text):
        # A runner's messages quote things as they stood in a query string, or inside JSON.
        unescaped = unquote(text).replace("\\/", "/").replace('\\"', '"')
        return _find_shape(unescaped) if unescaped != text else None
    return rule


def _find_shape(text: str) -> str | None:
    lower = text.lower()
    if ("/" in text or "ww." in lower or "jdbc:" in lower) and _URL.search(lower):
        return "url"
    if ("/" in text or "\\" in text) and _ABSOLUTE_PATH.search(text) and _has_path_beside_routes(text):
        return "absolute_path"
    if "@" in text:
        if _CONNECTION.search(text):
            return "credential"
        if _EMAIL.search(text):
            return "email_address"
    if len(text) >= _SHORTEST_CREDENTIAL:
        if ("key" in lower or "b3Bl" in text or "LS0t" in text) and _PRIVATE_KEY.search(text):
            return "private_key"
        if _CREDENTIAL.search(text) or (" -" in text and _PASSWORD_FLAG.search(text)):
            return "credential"
        if (("-" in text or " " in text) and has_card_number(text)) or (lower != text and has_iban(text)):
            return "account_number"
    if (":" in text or "=" in text or " " in text or "<" in text) and _TELLING_WORD.search(lower):
        if _AUTHORIZATION.search(lower):
            return "credential"
        if _ASSIGNMENT.search(lower) or any(_labels_a_secret(*found) for found in _LABELLED.findall(text)):
            return "secret_assignment"
    return None


def _has_path_beside_routes(text: str) -> bool:
    without_routes = _ROUTE.sub(lambda route: route[0] if _FILE_IN_A_FOLDER.search(route[0]) else "", text)
    return bool(_ABSOLUTE_PATH.search(without_routes))


def _labels_a_secret(name: str, space: str, value: str) -> bool:
    is_a_variable = name.isupper() and "_" in name
    is_a_word = name.isalpha() and name[1:].islower()
    if not (is_a_variable or (space and not is_a_word)) or _AN_OUTCOME.match(value.lower()):
        return False
    return is_secret_under(name, value.rstrip(",;)")) and not names_an_action(name)


def screen_for_leaks(text: str) -> str:
    """Returns `text` unchanged, or raises UnsafeMetadataError."""
    if rule := find_leak(text):
        raise UnsafeMetadataError(rule, f"looks like it holds {_DESCRIPTIONS[rule]}; send an id or a hash instead")
    return text


def screen_field(name: str, value: object) -> None:
    """A name and a value that each pass the screen may still be an assignment together: `{"password": …}`."""
    if is_secret_under(name, value):
        message = "has a value under a key that names a secret; send a flag, or a hash under a key that ends in _hash"
        raise UnsafeMetadataError("secret_assignment", message)
