"""One message for all the news: `text` for Slack and its kin, `events` for programs."""

import html
import json
import uuid
from typing import Any

from django.urls import reverse

from pilot.core.phrases import counted
from pilot.core.validation.invisible import spelled_out
from pilot.cutover.webhook.events import WebhookEvent

_MOST_EVENTS = 100
_MOST_LINES = 10


def compose(news: list[WebhookEvent], link_base: str = "") -> str:
    lines = [_line(item) + _link(item, link_base) for item in news[:_MOST_LINES]]
    if len(news) > _MOST_LINES:
        lines.append(f"… and {len(news) - _MOST_LINES:,} more.")
    events = [
        {
            "type": item.event,
            "id": item.announcement.subject_id,
            "project_id": item.project_id,
            "automation_id": item.automation_id,
            **item.facts,
        }
        for item in news[:_MOST_EVENTS]
    ]
    omitted = len(news) - len(events)
    text = spelled_out("\n".join(lines))
    return json.dumps({"id": str(uuid.uuid4()), "text": text, "events": events, "omitted": omitted})


def _line(item: WebhookEvent) -> str:
    facts, where = item.facts, _code(f"{item.project_id} / {item.automation_id or item.facts['workflow']}")
    if facts.get("stage") == "cut_over":
        where += " (cut over)"
    match item.event:
        case "decision.proposed":
            overriding = f", overriding {_code(', '.join(facts['override']))}" if facts["override"] else ""
            return f"{where}: a cutover awaits approval. {_code(facts['proposed_by'])} proposed it{overriding}."
        case "version.awaiting_approval":
            return f"{where}: the rewrite in version {_code(facts['workflow_version'])} awaits approval."
        case "readiness.changed":
            now, before = (facts[key].replace("_", " ") for key in ("verdict", "previous"))
            unmet = f" Unmet: {_code(', '.join(facts['unmet']))}." if facts["unmet"] else ""
            # The summary may name a step, and the advice a status.
            advice = f" Next: {_code(facts['next_step'])}" if facts["unmet"] else ""
            return f"{where}: readiness went from {before} to *{now}*. {_code(facts['summary'])}{unmet}{advice}"
    opening = "a divergence is back" if item.event == "divergence.reopened" else "a new divergence"
    cause = ", ".join(_code(_part(part)) for part in facts["cause"]) or "further causes"
    return f"{where}: {opening}, in {cause} ({counted(facts['count'], 'run')})."


def _part(part: dict[str, Any]) -> str:
    if "current" in part:
        return f"{part['field']}: {part['current'] or 'none'} → {part['shadow'] or 'none'}"
    return f"{part['field']}: {part['key']}" if part["key"] else part["field"]


def _code(text: str) -> str:
    """A user's text stays text: it can neither mention anyone, nor link, nor end its own quoting."""
    return "`" + html.escape(text, quote=False).replace("`", "'") + "`"


def _link(item: WebhookEvent, link_base: str) -> str:
    if not link_base:
        return ""
    # Each kind of announcement is named after the page that shows its subject.
    return f" <{link_base.rstrip('/')}{reverse(item.announcement.kind, args=[item.announcement.subject_id])}|Open>"
