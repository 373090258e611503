"""Charts drawn on the server as SVG. Colours come from classes, because the CSP allows no inline style."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from django import template
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import SafeString

from pilot.web.tags.chart_layout import Columns, Mark, lay_out
from pilot.web.tags.values import words

register = template.Library()

_HEIGHT = 100
_STEP = 10
_THINNEST = 6  # one mismatch among thousands must still show


@register.simple_tag
def chart(
    columns: Columns, label: str, *, lines: bool = False, limit: float | None = None, marks: Iterable[Mark] = ()
) -> str:
    """Stacked bars or lines, with axes. A column is its title and its values; each value's name is also its class."""
    layout = lay_out(columns, as_lines=lines, limit=limit, marks=marks)
    return render_to_string("web/chart.html", {"label": label, **layout})


@register.simple_tag
def bars(columns: Sequence[tuple[str, Mapping[str, int]]], label: str) -> SafeString:
    """The same bars with no axes, small enough for a table's cell."""
    tallest = max((sum(counts.values()) for _, counts in columns), default=0)
    drawn = [_column(place, title, counts, tallest) for place, (title, counts) in enumerate(columns)]
    return format_html(
        '<svg class="bars" viewBox="0 0 {} {}" preserveAspectRatio="none" role="img" aria-label="{}">{}</svg>',
        max(len(columns), 1) * _STEP,
        _HEIGHT,
        label,
        SafeString("".join(drawn)),
    )


def _column(place: int, title: str, counts: Mapping[str, int], tallest: int) -> str:
    # A page draws a thousand of these, and `format_html` would escape every number too.
    heights = {name: max(count / tallest * _HEIGHT, _THINNEST) for name, count in counts.items() if count}
    scale = min(1, _HEIGHT / sum(heights.values())) if heights else 1
    top, boxes = float(_HEIGHT), []
    for name, height in heights.items():
        top -= height * scale
        outline = f'x="{place * _STEP + 1}" y="{top:.1f}" width="8" height="{height * scale:.1f}"'
        boxes.append(f'<rect class="{escape(name)}" {outline}/>')
    summary = ", ".join(f"{counts[name]:,} {words(name)}" for name in heights) or "none"
    return f"<g><title>{escape(f'{title}: {summary}')}</title>{''.join(boxes)}</g>"
