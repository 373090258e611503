"""Prepares readiness for the templates. It works on their JSON, so live and frozen ones look alike."""

import json
from typing import Any

from pilot.core.bounds import upper_bound
from pilot.core.readiness.checks.health import NO_RESULTS
from pilot.core.readiness.questions import AFTER_CUTOVER, BEFORE_CUTOVER
from pilot.core.records.vocabulary import COMPARED, MISSING, Verdict
from pilot.cutover.readiness.links import figure_links
from pilot.cutover.readiness.marks import marks_of
from pilot.cutover.readiness.selectors import periods_of
from pilot.runs.evidence.selectors import RunEvidence
from pilot.web.tags.chart_layout import Mark

Json = dict[str, Any]

VERDICT_TONES = {"ready": "good", "not_ready": "bad", "insufficient_evidence": "warn"}
_HEADLINES = {"ready": "Ready to cut over", "not_ready": "Not ready", "insufficient_evidence": "Not enough evidence"}
_HEADLINES_ONCE_CUT_OVER = {
    "ready": "Cut over, and nothing is wrong",
    "not_ready": "Trouble since the cutover",
    "insufficient_evidence": "Cut over, but not known to be well",
}
_CAUSES = {
    "window": "the start of the policy's window",
    "restart": "when it was restarted",
    "rollback": "the rollback",
    "version": "the first run of the shadow's version",
    "cutover": "the cutover",
}
_SETTLED = {*COMPARED, *MISSING}
_WORST_FIRST = ("fail", "insufficient", "pass")


def readiness_context(readiness: Json, *, linked: bool) -> Json:
    """With `linked`, each figure leads to the runs behind it. Frozen figures do not: the runs have moved on."""
    links = figure_links(readiness) if linked else {}
    is_cut_over = readiness["stage"] == "cut_over"
    checks = [
        {
            **check,
            "links": [links[name] for name in check["see"]] if linked else [],
            "offers": [(offer["label"], json.dumps(offer["patch"])) for offer in check.get("offers", ())],
        }
        for check in sorted(readiness["checks"], key=lambda check: _WORST_FIRST.index(check["state"]))
    ]
    is_quiet = any(check["figure"] == NO_RESULTS for check in checks)
    return {
        "readiness": readiness,
        "is_cut_over": is_cut_over,
        # Just after a cutover, silence is expected. It is still no success, and so it is not green.
        "tone": "idle" if readiness["verdict"] == "ready" and is_quiet else VERDICT_TONES[readiness["verdict"]],
        "headline": headline_of(readiness["verdict"], is_cut_over=is_cut_over),
        "start_cause": _CAUSES[readiness["evidence_start"]["cause"]],
        "checks": checks,
        "next_check": next((check for check in checks if check["name"] == readiness.get("next_check")), None),
        "questions": _questions(checks, is_cut_over),
        "missing": readiness["missing_shadow"] + readiness["missing_current"],
        "links": links,
    }


def _questions(checks: list[Json], is_cut_over: bool) -> list[Json]:
    """Each with the worst state of its checks."""
    questions = []
    for question, names in (AFTER_CUTOVER if is_cut_over else BEFORE_CUTOVER).items():
        if own := [check for check in checks if check["name"] in names]:
            unmet = [check for check in own if check["state"] != "pass"]
            questions.append({"text": question, "state": own[0]["state"], "unmet": unmet, "passed": own[len(unmet) :]})
    return questions


def loosenings_context(loosenings: list[Json]) -> Json:
    """A bar that was lowered with the results in view is set apart from one that was agreed beforehand."""
    groups: dict[str, list[Json]] = {"": [], "After the evidence began": [], "Before the evidence began": []}
    for one in loosenings:
        is_placed = one["at"] and "after_first_run" in one
        groups[f"{'After' if one['after_first_run'] else 'Before'} the evidence began" if is_placed else ""].append(one)
    return {"loosenings": [(title, group) for title, group in groups.items() if group]}


def charts_of(periods: list[Json], limit: float | None, marks: list[Mark]) -> Json | None:
    """`limit` is the policy's highest mismatch rate, while that applies."""
    starts = [period["start"] for period in periods]
    is_by_day = len(starts) > 2 and all(start[11:16] == "00:00" for start in starts[1:])
    verdicts, bound, compared, mismatches = [], [], 0, 0
    for start, period in zip(starts, periods, strict=True):
        title = start[:10] if is_by_day else f"{start[:10]} {start[11:16]} UTC"
        counts = {verdict.value: period["verdicts"].get(verdict, 0) for verdict in Verdict if verdict in _SETTLED}
        compared, mismatches = compared + sum(counts[one] for one in COMPARED), mismatches + counts["mismatch"]
        verdicts.append((title, counts))
        bound.append((title, {"upper_bound": upper_bound(mismatches, compared)} if compared else {}))
    if not any(any(counts.values()) for _, counts in verdicts):
        return None
    return {"verdicts": verdicts, "bound": bound if limit and compared else None, "limit": limit, "marks": marks}


def live_charts(evidence: RunEvidence) -> Json | None:
    automation, periods = evidence.automation, [period.model_dump(mode="json") for period in periods_of(evidence)]
    limit = None if evidence.facts.is_cut_over else automation.settings.policy.max_mismatch_rate
    return charts_of(periods, limit, marks_of(automation))


def headline_of(verdict: str, *, is_cut_over: bool) -> str:
    return (_HEADLINES_ONCE_CUT_OVER if is_cut_over else _HEADLINES)[verdict]
