"""Lays a chart out. Every place is a percentage, so it fits any width while its text keeps its size."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any, Literal, NamedTuple

from pilot.web.tags.values import number, percent, words

Columns = Sequence[tuple[str, Mapping[str, float]]]
Scale = Callable[[float], float]

_DATED = re.compile(r"(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d))?")
_MOST_TICKS = 4
_MOST_MARKS_TOLD = 4
_THINNEST = 2  # one mismatch among thousands must still show
_GLYPHS = {"version": "◆", "rule": "▲", "decision": "●", "today": "▼"}


class Mark(NamedTuple):
    at: str  # RFC 3339, in UTC
    kind: Literal["version", "rule", "decision", "today"]
    text: str


def lay_out(columns: Columns, *, as_lines: bool, limit: float | None, marks: Iterable[Mark]) -> dict[str, Any]:
    """With a `limit`, the values are shares, on a logarithmic axis. Otherwise they are counts."""
    width = 100 / len(columns)
    values = [value for _, named in columns for value in named.values()]
    tallest = max(values if as_lines else [sum(named.values()) for _, named in columns], default=0)
    height, levels = _share_axis(min([*values, limit])) if limit else _count_axis(tallest)
    show: Callable[[Any], str] = percent if limit else number
    names = [*dict.fromkeys(name for _, named in columns for name, value in named.items() if value or as_lines)]
    placed = _placed(marks, columns)

    def middle(place: int) -> str:
        return f"{(place + 0.5) * width:.2f}"

    def level(value: float) -> str:
        return f"{100 - height(value):.2f}"

    def line(name: str) -> dict[str, Any]:
        points = [(middle(place), level(named[name])) for place, (_, named) in enumerate(columns) if name in named]
        return {"name": name, "points": " ".join(map(",".join, points)), "end": points[-1]}

    return {
        "levels": [(level(value), show(value)) for value in levels],
        "ticks": [(middle(place), _tick(columns[place][0])) for place in _tick_places(len(columns))],
        "boxes": [] if as_lines else _boxes(columns, width, height),
        "lines": [line(name) for name in names] if as_lines else [],
        "limit": limit and {"y": level(limit), "text": f"{limit * 100:.10g}%"},
        "marks": [(middle(place), "".join({_GLYPHS[one.kind]: 0 for one in own})) for place, own in placed.items()],
        "readings": [
            {
                "title": title,
                "values": [(name, words(name), show(value)) for name, value in named.items() if value or as_lines],
                "marks": _told(placed.get(place, [])),
                "opens_left": place * 2 >= len(columns),
            }
            for place, (title, named) in enumerate(columns)
        ],
        "names": [(name, words(name)) for name in names],
        "mark_kinds": {one.kind: _GLYPHS[one.kind] for own in placed.values() for one in own},
    }


def _count_axis(tallest: float) -> tuple[Scale, list[float]]:
    steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
    step = next(step for step in steps if step * _MOST_TICKS >= tallest)
    top = max(math.ceil(tallest / step), 1) * step
    return (lambda value: value / top * 100), [*range(0, top + 1, step)]


def _share_axis(lowest: float) -> tuple[Scale, list[float]]:
    """From 100% down to the power of ten that is below everything."""
    decades = math.floor(-math.log10(lowest) + 1e-9) + 1
    powers = range(0, decades + 1, math.ceil(decades / _MOST_TICKS))
    return (lambda value: (1 + math.log10(value) / decades) * 100), [1 / 10**power for power in powers]


def _boxes(columns: Columns, width: float, height: Scale) -> list[tuple[str, ...]]:
    boxes = []
    for place, (_, counts) in enumerate(columns):
        heights = {name: max(height(count), _THINNEST) for name, count in counts.items() if count}
        top, squeeze = 100.0, 100 / max(sum(heights.values()), 100)
        for name, tall in heights.items():
            top -= tall * squeeze
            outline = ((place + 0.12) * width, top, width * 0.76, tall * squeeze)
            boxes.append((name, *(f"{value:.2f}" for value in outline)))
    return boxes


def _tick_places(count: int) -> range:
    """Evenly spaced, and ending on the newest."""
    return range(count - 1, -1, -max(math.ceil((count - 1) / _MOST_TICKS), 1))


def _tick(title: str) -> str:
    if not (found := _DATED.match(title)):
        return title
    day = date.fromisoformat(found[1])
    return f"{day:%a} {found[2]}" if found[2] else f"{day.day} {day:%b}"


def _placed(marks: Iterable[Mark], columns: Columns) -> dict[int, list[Mark]]:
    """A title begins with its column's start, and times that are spelled so sort as text."""
    starts, placed = [title[:16] for title, _ in columns], dict[int, list[Mark]]()
    for mark in sorted(marks):
        if place := bisect_right(starts, mark.at.replace("T", " ")):
            placed.setdefault(place - 1, []).append(mark)
    return placed


def _told(marks: list[Mark]) -> list[str]:
    told = [f"{_GLYPHS[mark.kind]} {mark.text}" for mark in marks[:_MOST_MARKS_TOLD]]
    return [*told, f"and {len(marks) - len(told):,} more"] if len(marks) > len(told) else told
