"""Prepares a decision's evidence, live or frozen, for the templates."""

from pilot.core.comparison.rules import spelled
from pilot.core.readiness.loosening import shown
from pilot.cutover.rates.display import rates_context
from pilot.cutover.readiness.display import Json, loosenings_context, readiness_context

_BOUNDS = ("absolute", "relative", "failure_category")


def evidence_context(evidence: Json, *, linked: bool) -> Json:
    in_force = {**evidence["policy"], **evidence["settings"]}
    rules = sorted(evidence["rules"], key=lambda rule: -rule["runs_touched"])
    named = {key: evidence["readiness"][key] for key in ("project_id", "automation_id")}
    return {
        **readiness_context(evidence["readiness"], evidence["timeline"], linked=linked),
        **(rates_context(evidence["rates"], named if linked else None) if evidence.get("rates") else {}),
        "evidence": evidence,
        **loosenings_context(evidence["loosenings"]),
        "overridden": evidence["decision"]["overridden"],
        "settings_in_force": [(name, shown(name, value)) for name, value in in_force.items()],
        "rules": [{**rule, "terms": _terms(rule["definition"])} for rule in rules],
    }


def _terms(definition: Json) -> str:
    pairs = [f"{spelled(old) or 'nothing'} → {spelled(new) or 'nothing'}" for old, new in definition.get("pairs", ())]
    bounds = [f"{name} {definition[name]}" for name in _BOUNDS if definition.get(name) is not None]
    return ", ".join(pairs + bounds)
