from typing import Any

from django import template

from pilot.versions.pages.run_graph import run_graph_context

register = template.Library()


@register.inclusion_tag("versions/run_graph.html")
def run_graph(run: Any) -> dict[str, Any]:
    """The workflow's graph with both sides' results, or nothing. It brings its own scripts and styles."""
    return run_graph_context(run)
