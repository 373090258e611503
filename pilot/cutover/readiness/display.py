"""Prepares readiness for the templates. It works on their JSON, so live and frozen ones look alike."""

import json
from typing import Any

from pilot.core.phrases import share
from pilot.core.readiness.checks.health import NO_RESULTS
from pilot.core.readiness.questions import AFTER_CUTOVER, BEFORE_CUTOVER
from pilot.core.records.vocabulary import COMPARED, MISSING
from pilot.cutover.readiness.links import figure_links

Json = dict[str, Any]

_TONES = {"ready": "good", "not_ready": "bad", "insufficient_evidence": "warn"}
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
_WORST_FIRST = ("fail", "insufficient", "pass")


def readiness_context(readiness: Json, periods: list[Json], *, linked: bool) -> Json:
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
        "tone": "idle" if readiness["verdict"] == "ready" and is_quiet else _TONES[readiness["verdict"]],
        "headline": (_HEADLINES_ONCE_CUT_OVER if is_cut_over else _HEADLINES)[readiness["verdict"]],
        "start_cause": _CAUSES[readiness["evidence_start"]["cause"]],
        "checks": checks,
        "next_check": next((check for check in checks if check["name"] == readiness.get("next_check")), None),
        "questions": _questions(checks, is_cut_over),
        "missing": readiness["missing_shadow"] + readiness["missing_current"],
        "links": links,
        "charts": _charts(periods),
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


def _charts(periods: list[Json]) -> Json | None:
    agreement, coverage = [], []
    for period in periods:
        title, verdicts = f"From {period['start'][:16].replace('T', ' ')} UTC", period["verdicts"]
        compared = {verdict.value: verdicts.get(verdict, 0) for verdict in COMPARED}
        missing = {verdict.value: verdicts.get(verdict, 0) for verdict in MISSING}
        total, settled = sum(compared.values()), sum(compared.values()) + sum(missing.values())
        agreement.append((f"{title}, {share(compared['match'] / total)} match" if total else title, compared))
        covered = f"{title}, {share(total / settled)} covered" if settled else title
        coverage.append((covered, {"compared": total, **missing}))
    if not (tallest := max((sum(counts.values()) for _, counts in coverage), default=0)):
        return None
    return {
        "agreement": agreement,
        "coverage": coverage,
        "tallest_compared": max(counts["compared"] for _, counts in coverage),
        "tallest_settled": tallest,
    }
