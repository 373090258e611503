"""The status of a programme, from its JSON, as text for a terminal or as Markdown to paste."""

import re
from collections import Counter
from typing import Any

Json = dict[str, Any]
_COLUMNS = ("Automation", "Phase", "Owner", "Due", "Ready on", "Next step")
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")  # inside a word, _ is no markup


def headline(status: Json) -> str:
    rows = status["results"]
    if not rows:
        return "There is no automation yet."
    phases = Counter(row["phase"] for row in rows)
    parts = [f"{phases.pop('cut_over', 0):,} of {len(rows):,} cut over"]
    parts += [f"{n:,} {phase.replace('_', ' ')}" for phase, n in phases.most_common()]
    late = sum(row["late"] for row in rows)
    return ", ".join(parts) + (f"; {late:,} late." if late else ".")


def as_text(status: Json) -> str:
    table = [_COLUMNS, *map(_cells, status["results"])]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    return "\n".join([headline(status), "", *lines] if status["results"] else [headline(status)])


def as_markdown(status: Json) -> str:
    rows = [[_MARKUP.sub(r"\\\g<0>", cell) for cell in _cells(row)] for row in status["results"]]
    table = ["", *(f"| {' | '.join(cells)} |" for cells in (_COLUMNS, ["---"] * len(_COLUMNS), *rows))] if rows else []
    return "\n".join([f"## Migration status, {status['as_of']}", "", headline(status), *table])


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
