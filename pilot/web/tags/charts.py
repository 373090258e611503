"""Charts drawn on the server as SVG. Colours come from classes, because the CSP allows no inline style."""

from collections.abc import Mapping, Sequence

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from pilot.web.tags.values import words

register = template.Library()

_HEIGHT = 100
_STEP = 10
_THINNEST = 6  # one mismatch among thousands must still show


@register.simple_tag
def bars(columns: Sequence[tuple[str, Mapping[str, int]]], label: str, css: str = "") -> SafeString:
    """Stacked bars. A column is its title and its counts; each count's name is also its CSS class."""
    tallest = max((sum(counts.values()) for _, counts in columns), default=0)
    drawn = [_column(place, title, counts, tallest) for place, (title, counts) in enumerate(columns)]
    return format_html(
        '<svg class="bars {}" viewBox="0 0 {} {}" preserveAspectRatio="none" role="img" aria-label="{}">{}</svg>',
        css,
        max(len(columns), 1) * _STEP,
        _HEIGHT,
        label,
        SafeString("".join(drawn)),
    )


def _column(place: int, title: str, counts: Mapping[str, int], tallest: int) -> SafeString:
    heights = {name: max(count / tallest * _HEIGHT, _THINNEST) for name, count in counts.items() if count}
    scale = min(1, _HEIGHT / sum(heights.values())) if heights else 1
    top, boxes = float(_HEIGHT), []
    for name, height in heights.items():
        top -= height * scale
        boxes.append((name, place * _STEP + 1, f"{top:.1f}", f"{height * scale:.1f}"))
    summary = ", ".join(f"{counts[name]:,} {words(name)}" for name in heights) or "none"
    rects = format_html_join("", '<rect class="{}" x="{}" y="{}" width="8" height="{}"/>', boxes)
    return format_html("<g><title>{}: {}</title>{}</g>", title, summary, rects)
