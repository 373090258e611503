"""Turns a ticket key or an objective into a safe ref. The objective itself goes no further than this module."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from pilot.core.errors import InvalidIntakeError
from pilot.core.records.vocabulary import IntakeKind
from pilot.core.validation.base import Record
from pilot.core.validation.values import Refs, SafeRef, SafeSummary

MAX_OBJECTIVE_BYTES = 8192
_ALIKE = 0.8
_FEWEST_WORDS_OF_A_PIECE = 4  # fewer may be shared by any title on the same subject

_JIRA_KEY = r"[A-Z][A-Z0-9_]+-[0-9]+"
_INPUT_REFS = {
    IntakeKind.JIRA_ISSUE_KEY: re.compile(f"jira:{_JIRA_KEY}"),
    IntakeKind.OBJECTIVE_TEXT: re.compile("objective:[0-9a-f]{12}"),
}
# Python counts the separators 1C to 1F as white space. Go does not, and refs must agree with Go's.
_SPACE = re.compile(r"[^\S\x1c-\x1f]+")

_RawText = Annotated[str, Field(strict=True), BeforeValidator(lambda text: "" if text is None else text)]


class DurableIntakeRequest(Record):
    """`objective_text` is left out of `repr`, dumps, iteration and errors."""

    refusal = InvalidIntakeError

    project_id: SafeRef
    kind: IntakeKind
    ticket_key: _RawText = ""
    objective_text: _RawText = Field(default="", exclude=True, repr=False)
    objective_title_hint: SafeSummary = ""
    context_refs: Refs = ()

    def __iter__(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        return (item for item in super().__iter__() if item[0] != "objective_text")


class DurableIntakeResult(Record):
    refusal = InvalidIntakeError

    project_id: SafeRef
    kind: IntakeKind
    input_ref: SafeRef
    safe_summary: SafeSummary = ""
    context_refs: Refs = ()

    @model_validator(mode="after")
    def _ref_fits_kind(self) -> Self:
        if not _INPUT_REFS[self.kind].fullmatch(self.input_ref):
            message = "must be jira:KEY for a Jira key, or objective: and 12 hex digits for an objective"
            raise InvalidIntakeError("invalid_input_ref", message, "input_ref")
        return self


def normalize_intake(request: DurableIntakeRequest) -> DurableIntakeResult:
    """The same request always gives the same result. Raises InvalidIntakeError."""
    request = request.revalidated()
    if request.kind is IntakeKind.JIRA_ISSUE_KEY:
        _refuse_other_mode(request, "objective_text", "objective_title_hint")
        input_ref, summary = _jira_ref(request.ticket_key), "Intake from a Jira issue"
    else:
        _refuse_other_mode(request, "ticket_key")
        input_ref, summary = _objective_ref(request), request.objective_title_hint.strip() or "Intake from an objective"
    return DurableIntakeResult(
        project_id=request.project_id,
        kind=request.kind,
        input_ref=input_ref,
        safe_summary=summary,
        context_refs=request.context_refs,
    )


def _refuse_other_mode(request: DurableIntakeRequest, *fields: str) -> None:
    for field in fields:
        if getattr(request, field).strip():
            raise InvalidIntakeError("wrong_mode", f"must be left out when kind is {request.kind}", field)


def _jira_ref(ticket_key: str) -> str:
    key = ticket_key.strip().removeprefix("jira:")
    if len(key) > 195 or not re.fullmatch(_JIRA_KEY, key):
        message = "must be a Jira key: a project in capitals, a hyphen and a number"
        raise InvalidIntakeError("invalid_ticket_key", message, "ticket_key")
    return f"jira:{key}"


def _objective_ref(request: DurableIntakeRequest) -> str:
    text = request.objective_text
    if re.search(r"[\ud800-\udfff]", text):
        raise InvalidIntakeError("invalid_unicode", "must be valid Unicode", "objective_text")
    if len(text.encode()) > MAX_OBJECTIVE_BYTES:
        raise InvalidIntakeError("too_long", f"must be at most {MAX_OBJECTIVE_BYTES:,} bytes", "objective_text")
    objective = _normalized(text)
    if not objective:
        raise InvalidIntakeError("empty", "must not be blank", "objective_text")
    if _overlaps(_normalized(request.objective_title_hint), objective):
        raise _repeats_objective("objective_title_hint")
    return _ref_of(request.project_id, objective)


def _ref_of(project_ref: str, objective: str) -> str:
    return "objective:" + hashlib.sha256(f"{project_ref}\0{objective}".encode()).hexdigest()[:12]


def _repeats_objective(field: str) -> InvalidIntakeError:
    message = "must not repeat the objective, which is never stored; use other words"
    return InvalidIntakeError("hint_repeats_objective", message, field)


def refuse_the_objective(title: str, project_ref: str, input_ref: str) -> None:
    """For a title that comes later. Only the objective's hash is left to tell it by."""
    text = _normalized(title).rstrip(".!?")
    if input_ref in {_ref_of(project_ref, text + end) for end in ("", ".", "!", "?")}:
        raise _repeats_objective("safe_summary")


def jira_key_in(ref: str) -> str | None:
    """Of a ref that is a Jira key, bare or as an intake spells it."""
    key = ref.removeprefix("jira:")
    return key if re.fullmatch(_JIRA_KEY, key) else None


def input_refs_meant(typed: str) -> list[str]:
    """What someone is looking for who types this: a bare Jira key stands for its ref too."""
    key = typed.upper().removeprefix("JIRA:")
    return list(dict.fromkeys([typed, f"jira:{key}"])) if re.fullmatch(_JIRA_KEY, key) else [typed]


def _normalized(text: str) -> str:
    # Letter by letter, as Go does: str.lower() treats a final sigma and a dotted I specially.
    return _SPACE.sub(" ", "".join(letter.lower()[0] for letter in text)).strip(" ")


def _overlaps(hint: str, objective: str) -> bool:
    """Whether the hint is the objective or a piece of it, but for punctuation or a word."""
    if not hint:
        return False
    # An accent may be typed as one character and pasted as two.
    hint, objective = (unicodedata.normalize("NFKC", text) for text in (hint, objective))
    hint_words, words = (re.findall(r"[^\W_]+", text.casefold()) for text in (hint, objective))
    if not (hint_words and words):  # signs alone
        return hint.replace(" ", "") in objective.replace(" ", "") or (not words and objective in hint)
    hint_letters, letters = "".join(hint_words), "".join(words)
    if hint_letters in letters or f" {' '.join(words)} " in f" {' '.join(hint_words)} ":
        return True
    shared = sorted(block.size for block in SequenceMatcher(None, hint_words, words, False).get_matching_blocks())
    is_the_whole = sum(shared) >= max(min(len(words) - 1, _ALIKE * len(words)), 2)
    is_a_piece = sum(shared[-2:]) >= max(len(hint_words) - 1, _FEWEST_WORDS_OF_A_PIECE)
    # By letters too: a misspelling changes a word, and some scripts have no spaces.
    by_letters = SequenceMatcher(None, hint_letters, letters, False)
    return is_the_whole or is_a_piece or (by_letters.real_quick_ratio() >= _ALIKE and by_letters.ratio() >= _ALIKE)
