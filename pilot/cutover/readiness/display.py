"""Prepares readiness and evidence for the templates. It works on their JSON, so live and frozen ones look alike."""

from typing import Any

from django.urls import reverse
from django.utils.http import urlencode

from pilot.core.comparison.rules import spelled
from pilot.core.phrases import counted, share
from pilot.core.readiness.loosening import shown
from pilot.core.records.vocabulary import COMPARED, MISSING

Json = dict[str, Any]

_TONES = {"ready": "good", "not_ready": "bad", "insufficient_evidence": "warn"}
_HEADLINES = {"ready": "Ready to cut over", "not_ready": "Not ready", "insufficient_evidence": "Not enough evidence"}
_HEADLINES_ONCE_CUT_OVER = {
    "ready": "Cut over, with no open divergence",
    "not_ready": "Diverging since the cutover",
    "insufficient_evidence": "Cut over, and being judged again",
}
_CAUSES = {
    "window": "the start of the policy's window",
    "restart": "when it was restarted",
    "rollback": "the rollback",
    "version": "the shadow's first run of version",
    "cutover": "the cutover",
}
_WORST_FIRST = ("fail", "insufficient", "pass")


def readiness_context(readiness: Json, periods: list[Json], refused: list[Json], *, linked: bool) -> Json:
    """With `linked`, each figure leads to the runs behind it. Frozen figures do not: the runs have moved on."""
    links = _links(readiness) if linked else {}
    is_cut_over = readiness["stage"] == "cut_over"
    checks = sorted(readiness["checks"], key=lambda check: _WORST_FIRST.index(check["state"]))
    return {
        "readiness": readiness,
        "is_cut_over": is_cut_over,
        # After a cutover, silence is expected. It is still no agreement, and so it is not green.
        "tone": "idle"
        if readiness["verdict"] == "ready" and not readiness["compared"]
        else _TONES[readiness["verdict"]],
        "headline": (_HEADLINES_ONCE_CUT_OVER if is_cut_over else _HEADLINES)[readiness["verdict"]],
        "start_cause": _CAUSES[readiness["evidence_start"]["cause"]],
        "checks": [{**check, "link": links.get(check["name"])} for check in checks],
        "missing": readiness["missing_shadow"] + readiness["missing_current"],
        "links": links,
        "blind_spots": [] if is_cut_over else _blind_spots(readiness, refused),
        "charts": _charts(periods),
    }


def evidence_context(evidence: Json, *, linked: bool) -> Json:
    in_force = {**evidence["policy"], **evidence["settings"]}
    return {
        **readiness_context(evidence["readiness"], evidence["timeline"], evidence["refused_reports"], linked=linked),
        "evidence": evidence,
        "loosenings": evidence["loosenings"],
        "overridden": evidence["decision"]["overridden"],
        "settings_in_force": [(name, shown(name, value)) for name, value in in_force.items()],
        "rules": [{**rule, "terms": _terms(rule["definition"])} for rule in evidence["rules"]],
    }


def _links(readiness: Json) -> dict[str, tuple[str, str]]:
    """By the name of a check or figure: an address, and what is there."""
    named = {"project_id": readiness["project_id"], "automation_id": readiness["automation_id"]}
    in_evidence = f"{reverse('runs')}?{urlencode({**named, 'since': readiness['evidence_start']['at']})}"

    def runs(label: str, *verdicts: str, **more: str) -> tuple[str, str]:
        return f"{in_evidence}&{urlencode({'verdict': verdicts, **more}, doseq=True)}", label

    links = {
        "compared": runs("Compared runs", *COMPARED),
        "match": runs("Matches", "match"),
        "excused": runs("Excused runs", "excused"),
        "mismatch": runs("Mismatches", "mismatch"),
        "missing": runs("Missing sides", *MISSING),
        "settled": runs("Pending runs", "pending"),
        "failure_paths": runs("Failed runs", *COMPARED, flag="current_failed"),
        "source": runs("Derived runs", *COMPARED, flag="derived"),
        "divergences": (f"{reverse('divergences')}?{urlencode(named)}", "Divergences"),
        "steps": (f"{reverse('workflows')}?{urlencode({'project_id': named['project_id']})}", "Versions"),
        "rewrites": (reverse("rewrites"), "Rewrites"),
    }
    links["agreement"] = links["mismatch" if readiness["mismatches"] else "compared"]
    links["coverage"] = links["missing" if readiness["missing_shadow"] or readiness["missing_current"] else "compared"]
    return links | dict.fromkeys(("soak", "freshness", "duration"), links["compared"])


def _blind_spots(readiness: Json, refused: list[Json]) -> list[str]:
    """What no check holds against the automation, and a reviewer should still know."""
    compared, spots = readiness["compared"], []
    if excused := readiness["excused"]:
        spots.append(f"The sides differ in {counted(excused, 'excused run')}, which the rate counts as clean.")
    if bare := readiness["status_only"]:
        spots.append(f"{bare:,} of {counted(compared, 'compared run')} had no steps, refs or fields to compare.")
    if compared and all(check["name"] != "steps" for check in readiness["checks"]):
        spots.append("The shadow's workflow has no recorded version, so nothing checks that each of its steps ran.")
    if count := sum(row["count"] for row in refused):
        spots.append(f"The project has had {counted(count, 'report')} refused in these days. No figure includes them.")
    return spots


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


def _terms(definition: Json) -> str:
    pairs = [f"{spelled(old) or 'nothing'} → {spelled(new) or 'nothing'}" for old, new in definition.get("pairs", ())]
    bounds = [f"{name} {definition[name]}" for name in ("absolute", "relative") if definition.get(name) is not None]
    return ", ".join(pairs + bounds)
