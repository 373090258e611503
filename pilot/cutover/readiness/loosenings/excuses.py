"""The rules and acceptances that excuse runs of the evidence, and the waivers that leave some out."""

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
    of_all = f"of {counted(facts.compared, 'compared run')}"
    found = [
        Loosening(
            kind="rule",
            text=f"The rule “{rule_text(rule.rule)}” excuses {by_rule[rule.pk]:,} {of_all}. Reason: {rule.reason}",
            by=rule.author,
            at=rule.created_ns,
            runs=by_rule[rule.pk],
        )
        for rule in rules_of(automation).filter(pk__in=by_rule)
    ]
    found += [
        Loosening(
            kind="acceptance",
            text=f"Accepting “{cause_text(one)}” excuses {by_divergence[one.pk]:,} {of_all}. Reason: {one.reason}",
            by=one.decided_by,
            at=one.decided_ns,
            runs=by_divergence[one.pk],
        )
        for one in divergences_of(automation).filter(pk__in=by_divergence)
    ]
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
