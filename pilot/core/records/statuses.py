"""The spellings of a run's status that mean the same."""

from typing import Any

from pilot.core.validation.values import checked_summary


def folded_status(status: str) -> str:
    """What two statuses are compared by: letter case, `-` and `_` make no difference."""
    return status.lower().replace("-", "_")


def one_word_status(status: Any) -> Any:
    """`Ended OK` as `Ended_OK`. It is screened first, as without its spaces a secret could pass for a word."""
    if isinstance(status, str) and len(words := status.split()) > 1 and status.isprintable():
        checked_summary(status)
        return "_".join(words)
    return status
