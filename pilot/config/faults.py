"""Describes an unexpected exception by its type and place. Its text may hold submitted values, so it is left out."""

import traceback
from pathlib import Path


def locate(fault: BaseException) -> list[str]:
    """The stack as `package/module.py:line in function`, outermost first."""
    return [
        f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(fault.__traceback__)
    ]


def explain(fault: BaseException) -> str:
    """One line for a terminal."""
    if type(fault).__name__ in ("OperationalError", "InterfaceError"):
        return "the database is unreachable, locked or read-only; check PILOT_DATABASE_URL or PILOT_HOME, and try again"
    return f"unexpected {type(fault).__name__} at {' < '.join(reversed(locate(fault)[-4:]))}"
