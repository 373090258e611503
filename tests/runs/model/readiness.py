"""Readiness, worked out from a list of runs."""

from collections import Counter
from math import comb

from pilot.core.statistics.paired import Paired
from tests.runs.model.judging import CLEAN, SECOND

HOUR = 3600 * SECOND


def _chance_of_at_most(count, runs, rate):
    return sum(comb(runs, k) * rate**k * (1 - rate) ** (runs - k) for k in range(count + 1))


def _having(measure, runs):
    return [run for run in runs if measure in run.measures]


def _passes(holds, otherwise="insufficient"):
    return "pass" if holds else otherwise


class Evidence:
    def __init__(self, automation):
        self._automation, self._now, self._policy = automation, automation.now, automation.policy
        runs = list(automation.runs.values())
        start = max(self._now - self._policy["window_days"] * 24 * HOUR, automation.restarted)
        self._results = sorted((run for run in runs if run.has_result), key=lambda run: run.time)
        self.label, first = None, start
        if self._results and automation.criteria.settings["evidence_versions"] == "newest":
            self.label = self._results[-1].label
            first = max(start, min(run.time for run in runs if run.label == self.label))
        elif self._results:
            first = max(start, self._results[0].time)

        recent = [run for run in runs if run.time >= start]
        self.undated = [run for run in recent if run.is_undated]
        self.compared = [run for run in recent if run.is_compared and not run.is_undated and self._is_own(run.label)]
        self.mismatches = _having("mismatch", self.compared)
        self.pending = [run for run in _having("pending", runs) if run.time >= first]
        one_sided = [
            run for run in runs if run.verdict.startswith("missing") and (run.time >= first or self._was_skipped(run))
        ]
        self.missing = [run for run in one_sided if not run.is_waived]
        self.waived = [run for run in one_sided if run.is_waived]
        self.unconfirmed = [run for run in runs if any(time >= first for time in run.unconfirmed.values())]
        times = [run.current.time for run in self.compared]
        self.passed_over = [
            run
            for run in _having("mismatch", runs)
            if times and min(times) - 24 * HOUR <= run.time < first and min(times) <= run.current.time <= max(times)
            if min(times) < first
        ]
        self.reruns = [
            run
            for run in recent
            for _, label, time in run.hidden
            if time >= start and self._is_own(label) and (run.is_clean_evidence or not self._is_own(run.label or ""))
        ]
        self.reruns = list(dict.fromkeys(self.reruns))

    def _is_own(self, label):
        return self.label in (None, label)

    def _was_skipped(self, run):
        times = [other.current.time for other in self.compared]
        return (
            run.verdict == "missing_shadow" and run.current and times and min(times) <= run.current.time <= max(times)
        )

    def figures(self):
        return {
            "workflow_version": self.label,
            "compared": len(self.compared),
            "matches": len(_having("match", self.compared)),
            "excused": len(_having("excused", self.compared)),
            "mismatches": len(self.mismatches),
            "status_only": len(_having("status_only", self.compared)),
            "shadow_failed": len(_having("shadow_failed", self.compared)),
            "missing_shadow": len(_having("missing_shadow", self.missing)),
            "missing_current": len(_having("missing_current", self.missing)),
            "refused": len(_having("refused", self.missing)),
            "waived": len(self.waived),
            "pending": len(self.pending),
            "undated": len(self.undated),
            "reruns": len(self.reruns),
        }

    def segments(self):
        """By a tag's key and value, and the figure."""
        missing = _having("missing_shadow", self.missing)
        figures = {"compared": self.compared, "mismatches": self.mismatches, "missing_shadow": missing}
        return Counter((*tag, name) for name, runs in figures.items() for run in runs for tag in run.tags.items())

    def _segments_check(self, segments):
        tags, rate = {key[:2] for key in segments}, self._policy["max_mismatch_rate"]
        for tag in tags:
            chance = 1 - _chance_of_at_most(segments[*tag, "mismatches"] - 1, segments[*tag, "compared"], rate)
            if chance <= 0.05 / len(tags):
                return "fail"
        return _passes(all(segments[*tag, "compared"] or segments[*tag, "missing_shadow"] < 5 for tag in tags))

    def runs_behind(self):
        """By the value of the run filter `evidence`."""
        return {
            "compared": self.compared,
            "mismatch": self.mismatches,
            "missing": self.missing,
            "refused": _having("refused", self.missing),
            "waived": self.waived,
            "unconfirmed": self.unconfirmed,
            "passed_over": self.passed_over,
            "pending": self.pending,
            "overdue": self._overdue(),
            "doubtful": _having("doubtful", self.pending),
            "undated": self.undated,
            "reruns": self.reruns,
            "copies": _having("copy", self.compared),
            "without_outputs": [run for run in self.compared if not run.outputs],
            "unlisted": _having("unlisted_status", self.compared),
            "both_failed": _having("both_failed", self.compared),
        }

    def checks(self):
        policy, compared, n = self._policy, self.compared, len(self.compared)
        times, outputs = [run.time for run in compared], [run.outputs for run in compared if run.outputs]
        rate = policy["max_mismatch_rate"]
        surely_disagrees = 1 - _chance_of_at_most(len(self.mismatches) - 1, n, rate) < 0.05
        settled_runs = n + len(self.missing)
        checks = {
            "agreement": _passes(self._agrees(), "fail" if surely_disagrees else "insufficient"),
            "coverage": _passes(n / settled_runs >= policy["min_coverage"], "fail") if settled_runs else "insufficient",
            "settled": _passes(self._is_settled()),
            "divergences": self._divergences(),
            "source": _passes(not n or len(_having("copy", compared)) < n / 2),
            "success_paths": _passes(n and len(_having("current_succeeded", compared)) >= n / 2),
            "failure_paths": _passes(n and len(_having("both_failed", compared)) >= policy["min_failed_runs"]),
            "soak": _passes(n and max(min(max(times), self._now) - min(times), 0) >= policy["min_soak_hours"] * HOUR),
            "freshness": _passes(n and self._now - max(times) <= policy["max_silence_hours"] * HOUR),
        }
        if checks["coverage"] == "pass":
            also_lost = len(self.passed_over) + len(self.unconfirmed)
            checks["coverage"] = _passes(n / (settled_runs + also_lost) >= policy["min_coverage"])
        if policy["require_outputs"]:
            checks["outputs"] = _passes(len(outputs) > n / 2 and (len(outputs) < 20 or len(set(outputs)) > 1))
        alone = [len(_having(f"excused_{side}_failed", compared)) for side in ("current", "shadow")]
        if Paired(n, *alone).is_above(0):
            checks["outcomes"] = "fail"
        if segments := self.segments():
            checks["segments"] = self._segments_check(segments)
        if self.reruns:
            checks["reruns"] = _passes(self._agrees(self.reruns))
        if _having("unlisted_status", compared):
            checks["statuses"] = "insufficient"
        if n and len(_having("steps_on_current_alone", compared)) >= n / 2:
            checks["steps"] = "insufficient"
        return checks

    def _agrees(self, also_wrong=(), *, by_streak=True):
        wrong, runs = {*self.mismatches, *also_wrong}, {*self.compared, *also_wrong}
        if _chance_of_at_most(len(wrong), len(runs), self._policy["max_mismatch_rate"]) <= 0.05:
            return True
        streak = [run for run in runs if run.verdict in CLEAN and all(run.time > other.time for other in wrong)]
        return by_streak and len(streak) >= (self._policy["min_clean_runs"] or float("inf"))

    def _overdue(self):
        return [run for run in self.pending if self._now - run.pending_since > self._policy["max_run_hours"] * HOUR]

    def _is_settled(self):
        doubtful = _having("doubtful", self.pending)
        if self._overdue() or (doubtful and not self._agrees(doubtful, by_streak=False)):
            return False
        since = self._now - self._automation.criteria.settings["grace_seconds"] * SECOND
        past = [run.time for run in self._results if run.time < self._now]
        if past and self._results[-1].time > self._now:  # a clock that is ahead does not hide the real latest result
            since = min(since, past[-1])
        has_another_begun = any(run.label and run.label != self.label for run in self.pending)
        labels = {run.label for run in self._results if run.time >= since}
        return self.label is None or (len(labels) < 2 and not has_another_begun)

    def _divergences(self):
        states = self._automation.divergences()
        if "open" in states.values():
            return "fail"
        return _passes(all(self._automation.is_tried(cause) for cause, state in states.items() if state == "fixed"))
