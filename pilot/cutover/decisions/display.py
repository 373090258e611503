"""Prepares a decision's evidence, live or frozen, for the templates."""

from pilot.core.comparison.rules import spelled
from pilot.core.readiness.loosening import shown
from pilot.cutover.rates.display import rates_context
from pilot.cutover.readiness.display import Json, charts_of, loosenings_context, readiness_context
from pilot.web.tags.chart_layout import Mark

_BOUNDS = ("absolute", "relative", "failure_category")


def evidence_context(evidence: Json, *, linked: bool) -> Json:
    in_force = {**evidence["policy"], **evidence["settings"]}
    rules = sorted(evidence["rules"], key=lambda rule: -rule["runs_touched"])
    named = {key: evidence["readiness"][key] for key in ("project_id", "automation_id")}
    limit = None if evidence["readiness"]["stage"] == "cut_over" else evidence["policy"]["max_mismatch_rate"]
    return {
        **readiness_context(evidence["readiness"], linked=linked),
        "charts": charts_of(evidence["timeline"], limit, _marks(evidence)),
        **(rates_context(evidence["rates"], named if linked else None) if evidence.get("rates") else {}),
        "evidence": evidence,
        **loosenings_context(evidence["loosenings"]),
        "overridden": evidence["decision"]["overridden"],
        "settings_in_force": [(name, shown(name, value)) for name, value in in_force.items()],
        "rules": [{**rule, "terms": _terms(rule["definition"])} for rule in rules],
    }


def _marks(evidence: Json) -> list[Mark]:
    """From the evidence alone, so that a frozen chart never changes."""
    start = evidence["readiness"]["evidence_start"]
    marks = [Mark(rule["created_at"], "rule", f"Rule added: {rule['reason']}") for rule in evidence["rules"]]
    if label := start["workflow_version"]:
        marks.append(Mark(start["at"], "version", f"The shadow's first run of version {label}"))
    return [*marks, Mark(evidence["decision"]["proposed_at"], "decision", "This decision")]


def _terms(definition: Json) -> str:
    pairs = [f"{spelled(old) or 'nothing'} → {spelled(new) or 'nothing'}" for old, new in definition.get("pairs", ())]
    bounds = [f"{name} {definition[name]}" for name in _BOUNDS if definition.get(name) is not None]
    return ", ".join(pairs + bounds)
