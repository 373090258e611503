"""Where each figure and check of a live readiness leads: to exactly what it counts, or to where it is mended."""

from typing import Any, NamedTuple

from django.urls import reverse

Json = dict[str, Any]


class Link(NamedTuple):
    address: str
    label: str


_RUNS = {
    "compared": "Compared runs",
    "match": "Matches",
    "excused": "Excused runs",
    "mismatch": "Mismatches",
    "missing": "Missing sides",
    "refused": "Refused reports",
    "unconfirmed": "Unconfirmed results",
    "waived": "Waived runs",
    "passed_over": "Earlier mismatches and failures that were not run again",
    "pending": "Pending runs",
    "overdue": "Overdue runs",
    "doubtful": "Runs in doubt",
    "undated": "Runs with no time",
    "reruns": "Reruns",
    "derived": "Derived runs",
    "copies": "Copies",
    "without_outputs": "Runs with no output",
    "unlisted": "Runs with those statuses",
    "steps_on_current_alone": "Runs whose shadow has no steps",
    "current_failed": "Runs that did not succeed",
    "both_failed": "Runs that failed on both sides",
    "failed_results": "Failed results since the cutover",
}


def figure_links(readiness: Json) -> dict[str, Link]:
    pk, named = readiness["id"], {key: readiness[key] for key in ("project_id", "automation_id")}
    since = {"since": readiness["evidence_start"]["at"]} if readiness["stage"] == "cut_over" else {}
    return {
        **{name: Link(reverse("runs", query={**named, "evidence": name}), label) for name, label in _RUNS.items()},
        "open": Link(reverse("divergences", query={**named, **since, "state": "open"}), "Open divergences"),
        "untried": Link(reverse("divergences", query={**named, "untried": "true"}), "Untried fixes"),
        "versions": Link(reverse("workflows", query={"project_id": named["project_id"]}), "Versions"),
        "rewrites": Link(reverse("rewrites"), "Rewrites"),
        "sources": Link(reverse("sources", query={"project_id": named["project_id"]}), "Sources"),
        "imports": Link(reverse("imports", query=named), "Imports"),
        "rule": Link(reverse("rule-new", query={**named, "ignore": "steps"}), "Add the rule"),
        "rates": Link(reverse("rates", args=[pk]), "Rates"),
        "try_rates": Link(reverse("rates", args=[pk]), "Preview it by rates"),
        "coverage": Link(reverse("coverage", args=[pk]), "Pairing, sampling and waivers"),
        "segments": Link(reverse("segments", args=[pk]), "Segments"),
        "policy": Link(reverse("policy", args=[pk]), "Policy"),
        "restart": Link(reverse("readiness", args=[pk]) + "#restart", "Restart the evidence"),
    }
