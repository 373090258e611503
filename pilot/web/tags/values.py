"""How refs, times, numbers and states look on every page."""

import math
from datetime import datetime
from typing import Any

from django import template
from django.conf import settings
from django.utils.html import format_html
from django.utils.safestring import SafeString

from pilot.core.records.intake import jira_key_in
from pilot.core.times import format_time, from_ns

register = template.Library()

# A state is told by its word and its mark, and only then by colour.
_MARKS = {"good": "✓", "bad": "✕", "warn": "!", "info": "≈", "idle": "…"}
_TONES = {
    **dict.fromkeys(
        ("match", "ok", "pass", "ready", "active", "approved", "cut_over", "completed", "imported"), "good"
    ),
    **dict.fromkeys(("mismatch", "failed", "fail", "not_ready", "open", "declined", "rejected"), "bad"),
    **dict.fromkeys(("missing_shadow", "missing_current", "blocked", "rolled_back", "proposed"), "warn"),
    **dict.fromkeys(("insufficient", "insufficient_evidence", "awaiting_approval"), "warn"),
    **dict.fromkeys(("excused", "accepted", "fixed"), "info"),
}


@register.filter
def words(name: Any) -> str:
    return str(name).replace("_", " ")


@register.filter
def badge(state: Any, tone: str = "") -> SafeString:
    """`tone` is good, bad, warn, info or idle; the product's own states have theirs."""
    tone = tone or _TONES.get(state, "idle")
    return format_html(
        '<span class="badge {}"><span aria-hidden="true">{}</span> {}</span>', tone, _MARKS[tone], words(state)
    )


@register.filter
def ref(text: Any) -> SafeString:
    """A ref with a copy button, and a link if it is a Jira key."""
    if not text:
        return SafeString("—")
    button = '<button type="button" class="copy" aria-label="Copy"></button>'
    return format_html('<span class="ref"><code>{}</code>' + button + "{}</span>", text, jira_link(text))


@register.filter
def jira_link(text: Any) -> SafeString:
    """Stands after a ref. Empty unless that is a Jira key, and PILOT_JIRA_LINK is set."""
    if not (settings.PILOT.jira_link and (key := jira_key_in(str(text)))):
        return SafeString()
    link = ' <a class="tag" href="{}" rel="noreferrer" aria-label="{} in Jira">Jira</a>'
    return format_html(link, settings.PILOT.jira_link.replace("{key}", key), key)


@register.filter
def when(time: int | str | datetime | None) -> SafeString:
    """Nanoseconds, RFC 3339 text or a datetime. The page's script can show it in local time."""
    if not time:
        return SafeString("—")
    if isinstance(time, int):
        time = from_ns(time)
    text = time if isinstance(time, str) else format_time(time)
    return format_html('<time datetime="{0}Z" title="{1}">{2} {3} UTC</time>', text[:19], text, text[:10], text[11:19])


@register.filter
def duration(milliseconds: float | str | None) -> str:
    if milliseconds is None or isinstance(milliseconds, str):  # a template's missing value is ""
        return "—"
    for limit, unit, size in (
        (999.5, "ms", 1),
        (120_000, "s", 1000),
        (7_200_000, "min", 60_000),
        (1.728e8, "h", 3.6e6),
    ):
        if abs(milliseconds) < limit:
            return f"{milliseconds / size:.3g} {unit}"
    return f"{milliseconds / 8.64e7:,.1f} d"


@register.filter
def number(count: int | str | None) -> str:
    return "—" if count is None or isinstance(count, str) else f"{count:,}"


@register.filter
def percent(share: float | str | None) -> str:
    """Only all is shown as 100%, and only none as 0%."""
    if share is None or isinstance(share, str):
        return "—"
    nearest_end = min(share, 1 - share)
    decimals = max(1, -math.floor(math.log10(nearest_end * 100))) if nearest_end > 0 else 1
    return f"{share * 100:.{decimals}f}".rstrip("0").rstrip(".") + "%"
