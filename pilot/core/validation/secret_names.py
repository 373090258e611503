"""Names that say their value is a secret. Such a value has no shape to look for: any word can be a password."""

import re
from enum import Enum, auto
from functools import lru_cache

# What is said of a secret, and is not one: a flag, a status or a mask.
OUTCOME = (
    r"(?:true|false|null|none|nil|yes|no|ok|done|set|unset|reset|changed|unchanged|updated|rotated|expired|missing"
    r"|required|invalid|valid|failed|skipped|present|absent|created|revoked|renewed|refreshed|enabled|disabled|n/a"
    r"|completed|succeeded|success|failure|error|blocked|timeout|cancell?ed|queued|pending|planned|running|waiting"
    r"|\*{3,}|[\[<]?(?:redacted|masked|hidden|filtered)[\]>]?)"
)

# Names are matched as lower-case words, joined by `_`.
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z\d])")
_SECRET = re.compile(
    r"(?:(?:pass_?(?:word|wd|phrase|code)|secret|credential)(?P<plural>s)?|token|pwd"
    r"|(?:api|access|secret|private|signing|encryption|master|license|ssh|hmac|auth)_?key"
    r"|(?:db|sql|pg|redis|smtp|mail|s?ftp|ssh|ldap|proxy|admin|root|user)_?(?:pass|pw)"
    r"|(?<![^_])(?:pin_code|card_pin|otp|cvv|cvc|cookie|bearer|jwt)|^(?:(?:proxy|headers?|http)_)?authorization)"
    # These say which secret it is, or how it is spelled. `_hash`, `_id` or `_length` would name something else.
    r"(?:_(?:value|text|string|plain|plaintext|raw|hex|b|base|confirm|confirmation|new|old|current"
    r"|prod|production|staging|dev|test|live|v|\d+))*$"
)
_NOT_A_SECRET = re.compile(
    r"(?<![^_])(?:page|next|continuation|pagination|cursor|sync|resume|idempotency|request|fencing|stop|eos)_?token$"
)
_COUNTS = re.compile(
    r"(?<![^_])(?:has|is|uses|needs|requires|with|without|no|n|num|count|total|max|min|avg|per|first|last|input|output"
    r"|prompt|completion|invalid|missing|expired|wrong|bad|weak|rotated)_"
)
_ACTS = re.compile(
    r"(?<![^_])(?:reset|rotate|change|forgot|check|verify|validate|update|set|get|fetch|read|load|create|generate"
    r"|issue|renew|revoke|delete|store|sync|hash|send)_"
)
_OUTCOME = re.compile(OUTCOME, re.IGNORECASE)
_NUMBER = re.compile(r"-?\d[\d,.]*")


class _Name(Enum):
    ORDINARY = auto()
    SECRET = auto()
    COUNT = auto()  # `has_password`, `cost_per_token`, `secrets`: a number under it tells of secrets, and is not one


def is_secret_under(name: str, value: object) -> bool:
    kind = _kind_of(name)
    if kind is _Name.ORDINARY or value is None or isinstance(value, bool):
        return False
    text = str(value).strip()
    if not text or _OUTCOME.fullmatch(text):
        return False
    return kind is _Name.SECRET or not (isinstance(value, int | float) or _NUMBER.fullmatch(text))


def names_an_action(name: str) -> bool:
    """`reset-password` is a step, and what follows it in a sentence is how it went."""
    return bool(_ACTS.search(_words(name)))


@lru_cache(maxsize=1024)
def _kind_of(name: str) -> _Name:
    words = _words(name)
    if not (found := _SECRET.search(words)) or _NOT_A_SECRET.search(words):
        return _Name.ORDINARY
    return _Name.COUNT if found["plural"] or _COUNTS.search(words) else _Name.SECRET


def _words(name: str) -> str:
    return _WORD_BREAK.sub("_", name).lower().strip("_")
