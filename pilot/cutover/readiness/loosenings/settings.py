"""The settings and thresholds in force that are looser than pilot's defaults, or than they have been."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Max, Q

from pilot.audit.models import AuditEntry
from pilot.audit.selectors import visible_entries
from pilot.core.actor import SYSTEM
from pilot.core.readiness.loosening import loosens, shown
from pilot.core.settings import AutomationSettings, flattened
from pilot.cutover.models import Decision
from pilot.cutover.readiness.documents import Loosening
from pilot.runs.models import Automation

_DEFAULTS = flattened(AutomationSettings())


class _Change(NamedTuple):
    entry: AuditEntry
    before: Any
    after: Any


def loosened_settings(automation: Automation) -> Iterator[Loosening]:
    changes, reviewed = _changes(automation), reviewed_entries(automation)
    own = {*automation.overrides, *(f"policy.{name}" for name in automation.overrides.get("policy", ()))}

    def is_looser(name: str, before: Any, after: Any) -> bool:
        return loosens(name, before, after, automation.settings.success_statuses)

    for name, value in flattened(automation.settings).items():
        is_below_default = is_looser(name, _DEFAULTS[name], value)
        # Giving up a stricter value than the default counts until a reviewer has seen it. An undone change is none.
        steps = [
            change
            for change in changes.get(name, ())
            if (change.entry.automation_ref or name not in own)
            and (is_below_default or (change.entry.pk > reviewed and not is_looser(name, value, change.before)))
            and is_looser(name, change.before, change.after)
            and is_looser(name, change.before, value)
        ]
        if steps or is_below_default:
            yield _loosening(name, value, steps)


def reviewed_entries(automation: Automation) -> int:
    """The length of the audit log when its last cutover was approved."""
    cutovers = automation.decisions.filter(action=Decision.Action.CUT_OVER, state=Decision.State.APPROVED)
    return cutovers.aggregate(count=Max("audit_count"))["count"] or 0


def _changes(automation: Automation) -> dict[str, list[_Change]]:
    """By name, oldest first."""
    relevant = Q(action="automation.configure", automation_ref=automation.ref) | Q(action="project.configure")
    changes: dict[str, list[_Change]] = {}
    for entry in visible_entries(SYSTEM).filter(relevant, project_ref=automation.project.ref).order_by("id"):
        details = entry.details
        for name, before in details["before"].items():
            changes.setdefault(name, []).append(_Change(entry, before, details["after"][name]))
    return changes


def _loosening(name: str, value: Any, steps: list[_Change]) -> Loosening:
    key, before = name.removeprefix("policy."), steps[0].before if steps else _DEFAULTS[name]
    if isinstance(value, list):
        gained, lost = [one for one in value if one not in before], [one for one in before if one not in value]
        parts = [f"{verb} {shown(name, words)}" for verb, words in (("gained", gained), ("lost", lost)) if words]
        text = f"{key} {' and '.join(parts)}"
    else:
        text = f"{key} went from {shown(name, before)} to {shown(name, value)}"
    last = steps[-1].entry if steps else None
    if last and not last.automation_ref:
        text += " for the whole project"
    if last and (others := dict.fromkeys(step.entry.actor for step in steps if step.entry.actor != last.actor)):
        text += f", partly by {', '.join(others)}"
    return Loosening(
        kind="policy" if name.startswith("policy.") else "setting",
        text=f"{text}." + (f" Reason: {reason}" if last and (reason := last.details.get("reason")) else ""),
        by=last.actor if last else None,
        at=last.time_ns if last else None,
    )
