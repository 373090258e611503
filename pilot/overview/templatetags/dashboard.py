from typing import Any

from django import template
from django.template import Context
from django.utils.safestring import SafeString

from pilot.core.readiness import ReadinessVerdict
from pilot.core.roles import Capability
from pilot.cutover.readiness.display import VERDICT_TONES, headline_of
from pilot.overview import navigation
from pilot.overview.selectors.inbox import Inbox
from pilot.programme.status.schemas import StatusRow
from pilot.programme.status.selectors import status_of
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.models import Automation
from pilot.web.tags.values import badge

register = template.Library()

_PHASE_TONES = {"not_started": "idle", "shadowing": "info", "ready": "good", "proposed": "warn", "rolled_back": "warn"}


@register.simple_tag(takes_context=True)
def whereabouts(context: Context) -> dict[str, Any]:
    """The main navigation, and `home`: the automation of which this page is a tab."""
    request, actor = context["request"], context["actor"]
    route = request.resolver_match.url_name
    home = _home(context, route)
    return {
        **navigation.places(actor, request.path, route, is_at_a_home=bool(home)),
        **(navigation.tabs(home, route) if home else {}),
        "home": home,
        "status": home and status_of(home, context.get("judged")),
        "waiting": Inbox(actor).count() if actor.can(Capability.READ) else 0,
    }


def _home(context: Context, route: str) -> Automation | None:
    if route not in navigation.LISTS:
        return context.get("automation") if route in navigation.OF_AN_AUTOMATION else None
    query = context["query"]
    if not (query.project_id and query.automation_id):
        return None
    return visible_automations(context["actor"]).filter(project__ref=query.project_id, ref=query.automation_id).first()


@register.filter
def phase_badge(row: StatusRow) -> SafeString:
    """A cutover is green only while it is known to be well."""
    return badge(row.phase, _PHASE_TONES.get(row.phase) or VERDICT_TONES.get(row.verdict or "", "idle"))


@register.filter
def verdict_words(row: StatusRow) -> str:
    return headline_of(row.verdict, is_cut_over=row.phase == "cut_over") if row.verdict else "Being judged"


@register.filter
def verdict_tone(row: StatusRow) -> str:
    """After a cutover, `ready` may rest on silence, which is no success."""
    is_quiet = row.phase == "not_started" or (row.phase == "cut_over" and row.verdict == ReadinessVerdict.READY)
    return "idle" if is_quiet else VERDICT_TONES.get(row.verdict or "", "idle")
