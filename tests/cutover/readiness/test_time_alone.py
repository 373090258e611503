"""A stored readiness never outlives the moment at which the gate, judged afresh, would say something else."""

import time
from itertools import groupby
from random import Random

import pytest

from pilot.core.times import DAY, HOUR, SECOND, format_time, from_ns
from pilot.cutover.readiness.last_known import values_to_store
from pilot.cutover.readiness.selectors import readiness_of
from pilot.runs.judging.services import judge_overdue
from pilot.runs.models import Automation
from tests.cutover.history import WHY, cut_over
from tests.support.reports import observed

START = 20_600 * DAY + 22 * HOUR
POLICY = {"window_days": 1, "max_mismatch_rate": 0.7, "min_failed_runs": 0, "min_coverage": 0.7}


class History:
    def __init__(self, seed):
        self.random, self.now = Random(seed), START

    def some_time(self, earliest_hours, latest_hours):
        return START + self.random.randrange(earliest_hours * 3600, latest_hours * 3600) * SECOND

    def side(self, side, run, time_ns, label="2", **keys):
        keys = {"fields": {"rows": run}, "workflow_version": label} | keys
        return observed(side, f"run-{run}", observed_at=format_time(from_ns(time_ns)), **keys)

    def before_a_cutover(self):
        for run in range(8):
            kind = self.random.choice(["rerun", "backfill", "lost", "under way", "waiting", "other label", "plain"])
            at = self.some_time(-1, 0) if kind in ("under way", "waiting", "other label") else self.some_time(-20, 3)
            earlier = at - self.random.randrange(1, 6 * 3600) * SECOND
            if kind != "under way":
                yield self.side("current", run, earlier if kind == "backfill" else at)
            if kind == "under way":
                yield from (self.side("shadow", run, beat, status="running") for beat in (at - HOUR // 2, at))
            elif kind == "rerun":
                yield self.side("shadow", run, earlier, fields={"rows": -1})
            if kind in ("rerun", "backfill", "other label", "plain"):
                yield self.side("shadow", run, at, label="1" if kind == "other label" else "2")

    def after_a_cutover(self):
        for run in range(10, 22):
            began = self.some_time(self.random.choice([-1, 0, 0]), 2)
            yield self.side("shadow", run, began, status="running")
            yield self.side("shadow", run, began + 2 * HOUR, status=self.random.choice(["running"] * 3 + ["completed"]))


def gate(history, now):
    history.now = now
    found = readiness_of(Automation.objects.get())
    return found.verdict, found.unmet, found.compared, found.missing_shadow, found.reruns


def unmet_in_turn(history):
    """Goes from each stored readiness to the next for two days, and asks the gate at both ends of each."""
    seen = []
    while (began := history.now) < START + 2 * DAY:
        stored, then = values_to_store(Automation.objects.get().pk), gate(history, began)
        assert (stored["verdict"], stored["unmet"]) == then[:2]
        if (until := stored["holds_until_ns"]) > began:
            assert gate(history, until - 1) == then
        seen.append(stored["unmet"])
        history.now = until + 1
        judge_overdue()
    return [unmet for unmet, _ in groupby(seen)]


@pytest.mark.parametrize("seed", range(8))
def test_the_gate_says_the_same_for_as_long_as_a_stored_readiness_holds(api, monkeypatch, seed):
    history = History(seed)
    choice = history.random.choice
    monkeypatch.setattr(time, "time_ns", lambda: history.now)
    is_cut_over = seed % 4 == 0
    plain = [(run, history.some_time(-20, 0)) for run in range(30, 34)]
    api.send([history.side(side, run, at) for run, at in plain for side in ("current", "shadow")])
    api.configure({"grace_seconds": 7200, "policy": POLICY | {"min_soak_hours": 0}})
    if is_cut_over:
        cut_over(api)
    api.send(list(history.after_a_cutover() if is_cut_over else history.before_a_cutover()))
    hours = {"max_run_hours": choice([3, 5]), "max_silence_hours": choice([7, 13]), "min_soak_hours": choice([0, 20])}
    api.configure({"policy": hours})
    assert len(unmet_in_turn(history)) > 1


def test_a_soak_ends_by_the_clock_and_a_current_side_that_grows_old_makes_a_backfill(api, monkeypatch):
    history = History(0)
    monkeypatch.setattr(time, "time_ns", lambda: history.now)
    sides = {1: (-20, -10), 2: (5, 5), 3: (-9, -9), 4: (-8, -8)}  # in hours: the current side's, and the shadow's
    api.send([history.side("current", run, START + hours * HOUR) for run, (hours, _) in sides.items()])
    api.send([history.side("shadow", run, START + hours * HOUR) for run, (_, hours) in sides.items()])
    api.send([history.side("shadow", 5, START - 25 * HOUR, fields={}), history.side("current", 5, START - 15 * HOUR)])
    api.ok("POST", f"divergences/{api.one('divergences/')['id']}/fix/", WHY)
    api.configure({"policy": POLICY | {"min_soak_hours": 11, "min_coverage": 0.99}})
    assert [set(unmet) - {"divergences"} for unmet in unmet_in_turn(history)[:3]] == [{"soak"}, set(), {"coverage"}]
