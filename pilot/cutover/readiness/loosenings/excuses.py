"""The rules and acceptances that excuse runs of the evidence, and the waivers that leave some out."""

from typing import Any, Literal

from pilot.core.phrases import counted
from pilot.cutover.readiness.documents import Loosening
from pilot.runs.evidence.gaps import runs_by_waiver
from pilot.runs.evidence.selectors import RunEvidence
from pilot.runs.models.measures import Measure
from pilot.runs.triage.selectors import divergences_of, rules_of, waivers_of
from pilot.runs.triage.wording import cause_text, rule_text


def excuses(evidence: RunEvidence) -> list[Loosening]:
    facts, automation, period = evidence.facts, evidence.automation, evidence.window.compared
    if not facts.excused:
        return []
    by_rule, by_divergence = period.excused_by_rule(), period.runs_by_divergence(Measure.EXCUSED)

    def excuse(kind: Literal["rule", "acceptance"], what: str, runs: int, why: str, **whose: Any) -> Loosening:
        text = f"{what} excuses {runs:,} of {counted(facts.compared, 'compared run')}. Reason: {why}"
        return Loosening(kind=kind, text=text, runs=runs, **whose)

    found = []
    for rule in rules_of(automation).filter(pk__in=by_rule):
        what = f"The rule “{rule_text(rule.rule)}”"
        found.append(excuse("rule", what, by_rule[rule.pk], rule.reason, by=rule.author, at=rule.created_ns))
    for one in divergences_of(automation).filter(pk__in=by_divergence):
        what, runs = f"Accepting “{cause_text(one)}”", by_divergence[one.pk]
        found.append(excuse("acceptance", what, runs, one.reason, by=one.decided_by, at=one.decided_ns))
    found.sort(key=lambda loosening: -(loosening.runs or 0))
    if facts.excused * 2 > facts.compared:
        text = f"Most compared runs are excused, not matched: {facts.excused:,} of {facts.compared:,}."
        text += " That includes those that differ by chance." * (facts.settings.comparison == "rates")
        found.insert(0, Loosening(kind="excused", text=text))
    return found


def waivers(evidence: RunEvidence) -> list[Loosening]:
    runs = runs_by_waiver(evidence.window) if evidence.facts.waived else {}
    return [
        Loosening(
            kind="waiver",
            text=f"Coverage leaves out {counted(runs[one.pk], 'waived run')} with a side missing. Reason: {one.reason}",
            by=one.author,
            at=one.created_ns,
            runs=runs[one.pk],
        )
        for one in waivers_of(evidence.automation).filter(pk__in=runs)
    ]
