"""What happened to an automation, for its charts."""

from pilot.core.times import format_time, from_ns
from pilot.cutover.models import Decision
from pilot.runs.automations.selectors import first_runs_of_labels
from pilot.runs.models import Automation
from pilot.runs.triage.selectors import rules_of
from pilot.runs.triage.wording import rule_text
from pilot.web.tags.chart_layout import Mark

_MOST_OF_A_KIND = 30


def marks_of(automation: Automation) -> list[Mark]:
    """The newest of each kind."""
    marks = [
        Mark(_at(first_ns), "version", f"The shadow's first run of version {label}")
        for label, first_ns in first_runs_of_labels(automation, _MOST_OF_A_KIND)
    ]
    marks += [
        Mark(_at(rule.created_ns), "rule", f"Rule added: {rule_text(rule.rule)}")
        for rule in rules_of(automation).reverse()[:_MOST_OF_A_KIND]
    ]
    for one in automation.decisions.defer("evidence_json").order_by("-pk")[:_MOST_OF_A_KIND]:
        text = "Rolled back" if one.action == Decision.Action.ROLL_BACK else f"Cutover {one.state}"
        marks.append(Mark(_at(one.decided_ns or one.proposed_ns), "decision", text))
    if automation.evidence_restarted_ns:
        marks.append(Mark(_at(automation.evidence_restarted_ns), "decision", "Evidence restarted"))
    return marks


def _at(time_ns: int) -> str:
    return format_time(from_ns(time_ns))
