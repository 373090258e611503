"""Shape rules for refs, summaries and StepIds. The leak screen is a separate layer."""

import re

from pilot.core.errors import UnsafeMetadataError

MAX_REF_LENGTH = 200
MAX_SUMMARY_LENGTH = 512

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_WHITESPACE = re.compile(r"\s")
_LINE_SEPARATOR = re.compile(r"[\u2028\u2029]")


def _validate_line(text: str, limit: int) -> None:
    if not isinstance(text, str):
        raise UnsafeMetadataError("not_text", "must be text")
    if len(text) > limit:
        raise UnsafeMetadataError("too_long", f"must be at most {limit} characters")
    if text.isprintable():
        return
    if _CONTROL.search(text):
        raise UnsafeMetadataError("control_character", "must be one line, with no control characters")
    if _SURROGATE.search(text):
        raise UnsafeMetadataError("invalid_unicode", "must be valid Unicode")


def validate_safe_ref(ref: str) -> str:
    """A ref is 1 to 200 characters, with no white space or control characters."""
    _validate_line(ref, MAX_REF_LENGTH)
    if not ref:
        raise UnsafeMetadataError("empty", "must not be empty")
    if _WHITESPACE.search(ref):
        raise UnsafeMetadataError("whitespace", "must not contain white space")
    return ref


def validate_safe_summary(summary: str) -> str:
    """A summary is one line of at most 512 characters, and may be empty."""
    _validate_line(summary, MAX_SUMMARY_LENGTH)
    return summary


def validate_step_id(step_id: str) -> str:
    """A StepId is one line of 1 to 200 characters. Spaces are fine, and nothing is trimmed."""
    _validate_line(step_id, MAX_REF_LENGTH)
    if not step_id or step_id.isspace():
        raise UnsafeMetadataError("empty", "must not be empty")
    if _LINE_SEPARATOR.search(step_id):
        raise UnsafeMetadataError("control_character", "must be one line, with no control characters")
    return step_id
