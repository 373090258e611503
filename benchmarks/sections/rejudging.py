"""Judging a history again after a change, side by side with 1.0.0."""

import json
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import workload
from benchmarks.figures import Figure, confirm
from benchmarks.lab import Lab
from benchmarks.senders import rate
from benchmarks.site import Site, wait_until
from benchmarks.workload import Json

_AUTOMATION = "history"


def measure(lab: Lab) -> Iterator[Figure]:
    if not (source := lab.first_release()):
        return
    runs = 5 * lab.sizes.small_history
    with lab.site() as ours, lab.site(source=source) as old:
        sent = workload.bodies(workload.observations(_AUTOMATION, 2 * runs))
        rates = [rate(site.start(with_baselines=False), "observations", sent) for site in (ours, old)]
        yield Figure(f"The observations of {runs:,} runs", rates[0], "/s", rates[1], "1.0.0")
        rounds = [[*_one_round(ours, number), *_one_round(old, number)] for number in range(lab.sizes.rounds)]
    rule, setting, old_rule, old_setting = (runs / median(column) for column in zip(*rounds, strict=True))
    yield Figure("Judging them again for a new rule", rule, " runs/s", old_rule, "1.0.0", at_least=10)
    yield Figure("Judging them again for a new setting", setting, " runs/s", old_setting, "1.0.0")


def _one_round(site: Site, number: int) -> tuple[float, float]:
    """Seconds for a rule that excuses 2% of the runs, and for a setting that changes none but has to visit all."""
    rule = {"project_id": "live", "automation_id": _AUTOMATION, "kind": "ignore", "field": "fields", "key": "noise"}
    for_a_rule = _until_judged(site, "POST", "rules/", rule | {"reason": "It is noise"})
    confirm(site.value("SELECT COUNT(*) FROM runs_run WHERE verdict = 'excused'"), "the rule would excuse runs")
    _until_judged(site, "DELETE", f"rules/{site.value('SELECT MAX(id) FROM runs_rule')}/", {})
    address = f"automations/{site.value('SELECT MAX(id) FROM runs_automation')}/"
    return for_a_rule, _until_judged(site, "PATCH", address, {"status_map": {f"unused-{number}": "failed"}})


def _until_judged(site: Site, method: str, route: str, change: Json) -> float:
    """From a change until the last run is judged, with the worker's pauses."""
    unfinished = "SELECT COUNT(*) FROM runs_automation WHERE generation <> judged_generation"
    started = time.perf_counter()
    site.request(f"/api/v1/{route}", json.dumps(change).encode(), method=method)
    with site.database() as connection:
        wait_until(lambda: connection.execute(unfinished).fetchall() == [(0,)], "re-judging would end")
    return time.perf_counter() - started
