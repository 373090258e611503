"""The status of a programme, from its JSON, as text for a terminal or as Markdown to paste."""

import re
from collections import Counter
from typing import Any

Json = dict[str, Any]
_COLUMNS = ("Automation", "Phase", "Owner", "Due", "Ready on", "Next step")
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")  # inside a word, _ is no markup


def headline(counts: Counter[tuple[Any, bool]]) -> str:
    """From the automations by phase and lateness."""
    if not counts:
        return "There is no automation yet."
    phases = Counter(phase for phase, _ in counts.elements())
    parts = [f"{phases.pop('cut_over', 0):,} of {counts.total():,} cut over"]
    parts += [f"{n:,} {phase.replace('_', ' ')}" for phase, n in phases.most_common()]
    late = sum(n for (_, is_late), n in counts.items() if is_late)
    return ", ".join(parts) + (f"; {late:,} late." if late else ".")


def as_text(status: Json) -> str:
    table = [_COLUMNS, *map(_cells, status["results"])]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    return "\n".join([_headline_of(status), "", *lines] if status["results"] else [_headline_of(status)])


def as_markdown(status: Json) -> str:
    rows = [[_MARKUP.sub(r"\\\g<0>", cell) for cell in _cells(row)] for row in status["results"]]
    table = ["", *(f"| {' | '.join(cells)} |" for cells in (_COLUMNS, ["---"] * len(_COLUMNS), *rows))] if rows else []
    return "\n".join([f"## Migration status, {status['as_of']}", "", _headline_of(status), *table])


def _headline_of(status: Json) -> str:
    return headline(Counter((row["phase"], row["late"]) for row in status["results"]))


def _cells(row: Json) -> tuple[str, ...]:
    is_unwell = row["phase"] == "cut_over" and row["verdict"] not in ("ready", None)
    return (
        f"{row['project_id']} / {row['automation_id']}",
        row["phase"].replace("_", " ") + ", needs attention" * is_unwell,
        row["owner"] or "-",
        (row["due"] or "-") + " (late)" * row["late"],
        row["ready_on"] or "-",
        row["next_step"],
    )
