"""A link to a run in its engine's own UI. The address comes from PILOT_SOURCES, and is never stored."""

from typing import Any

from django import template
from django.utils.html import format_html

from pilot.engines.base import RunAddress
from pilot.engines.registry import ENGINES
from pilot.runs.models import Automation
from pilot.sources.following.options import configured_sources
from pilot.sources.following.selectors import sources_of

register = template.Library()


@register.simple_tag
def engine_link(automation: Automation, observation: dict[str, Any]) -> str:
    engine, _, pipeline = observation.get("workflow", "").partition(":")
    trace_id, task_id = (observation["run"].get(key, "") for key in ("trace_id", "task_id"))
    wanted = (automation.project.ref, observation["side"], engine)
    sources = {name: one for name, one in configured_sources().items() if (one.project, one.side, one.engine) == wanted}
    for stored in sources_of(automation) if sources and trace_id else ():
        if stored.name in sources and stored.side == observation["side"]:
            run = RunAddress(pipeline, trace_id, task_id, stored.edition)
            if address := ENGINES[engine].link(sources[stored.name], run):
                return format_html('<br><a href="{}" rel="noreferrer">Open in {}</a>', address, ENGINES[engine].title)
    return ""
