"""What the pages of rules and of divergences share."""

from typing import Any

from pilot.core.actor import Actor
from pilot.core.comparison.rules import spelled
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.triage.schemas import DivergenceQuery, RuleQuery
from pilot.web.inputs import query_string

_NAMED_REFS = 5


def filter_context(actor: Actor, query: RuleQuery | DivergenceQuery) -> dict[str, Any]:
    """The choices of the filter form, and the chosen automations whose history is being judged again."""
    visible = list(
        visible_automations(actor).defer("overrides", "cutover_periods", "rejudge_position", "project__defaults")
    )
    return {
        "query": query,
        "here": query_string(query),
        "projects": sorted({one.project.ref for one in visible} | {query.project_id} - {""}),
        "automations": sorted({one.ref for one in visible} | {query.automation_id} - {""}),
        "rejudging": [
            one
            for one in visible
            if one.is_rejudging and query.project_id in ("", one.project.ref) and query.automation_id in ("", one.ref)
        ],
    }


def value_text(value: Any) -> str:
    """One side of a difference."""
    if not isinstance(value, list):
        return spelled(value)
    more = len(value) - _NAMED_REFS
    return ", ".join(value[:_NAMED_REFS]) + (f" and {more:,} more" if more > 0 else "")
