"""A slow, obvious judge of one run. It looks at every report each time, and shares no logic with the real one."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import combinations

SECOND = 10**9
CLEAN = ("match", "excused")
COMPARED = (*CLEAN, "mismatch")
WORST_FIRST = ("failed", "blocked", "ok", "skipped")


@dataclass(eq=False)
class Report:
    body: dict
    digest: int
    time: int  # its own, or else that of receipt
    received: int
    posted: int | None = None  # when it first was
    imports: dict = field(default_factory=dict)  # by number: its position, and its file's row

    def __getattr__(self, key):
        return self.body[key]

    @property
    def trace_id(self):
        return self.run["trace_id"]

    @property
    def is_undated(self):
        return self.posted is None and "observed_at" not in self.body

    @property
    def moment(self):
        return 0 if self.is_undated else self.time

    @property
    def last_import(self):
        return max(self.imports, default=0)

    @property
    def place(self):
        return self.imports.get(self.last_import, (0, None))


def endings(report):
    """By StepId, in the order that they ended: the last result of each item."""
    last = [
        step
        for n, step in enumerate(report.steps)
        if all((step["step_id"], step["item"]) != (later["step_id"], later["item"]) for later in report.steps[n + 1 :])
    ]
    step_ids = reversed(dict.fromkeys(step["step_id"] for step in reversed(report.steps)))
    return {step_id: [step for step in last if step["step_id"] == step_id] for step_id in step_ids}


def worst(items):
    return min((item["status"] for item in items), key=WORST_FIRST.index)


def outcome(report, step_id):
    ok_results = sum(step["step_id"] == step_id and step["status"] == "ok" for step in report.steps)
    return Counter(item["status"] for item in endings(report).get(step_id, ())), ok_results


@dataclass
class Criteria:
    settings: dict
    rules: dict  # by id, oldest first
    imported_at: dict

    def status(self, report):
        status = report.status.lower().replace("-", "_")
        return self.settings["status_map"].get(status, status)

    def meaning(self, report):
        meanings = {"completed": "success", "failed": "failure", "timed_out": "failure", "running": "in flight"}
        return meanings.get(self.status(report), "unlisted")

    def is_final(self, report):
        return report is not None and self.meaning(report) != "in flight"

    def ignores(self, name, key=None):
        return any(
            (rule["kind"], rule["field"]) == ("ignore", name) and rule.get("key") in (None, key)
            for rule in self.rules.values()
        )

    def differences(self, one, other):
        """Each part of a cause, with the first rule that excuses it."""
        found = []
        if self.status(one) != self.status(other):
            found.append(("status", self.status(one), self.status(other)))
        if not (self.is_final(one) and self.is_final(other)):
            return dict.fromkeys(found)
        if one.attempt_count != other.attempt_count:
            found.append(("attempt_count", None))
        if sorted(one.claim_refs) != sorted(other.claim_refs):
            found.append(("claim_refs", None))
        found += [("fields", key) for key in one.fields | other.fields if one.fields.get(key) != other.fields.get(key)]
        if one.steps and other.steps:
            step_ids = endings(one) | endings(other)
            found += [("steps", key) for key in step_ids if outcome(one, key) != outcome(other, key)]
        return {part: self._excusing_rule(*part[:2], one, other) for part in found}

    def _excusing_rule(self, name, key, one, other):
        for rule_id, rule in self.rules.items():
            if rule["field"] == name and rule.get("key") in (None, key):
                values = one.fields.get(key), other.fields.get(key)
                if rule["kind"] == "ignore" or (None not in values and abs(values[0] - values[1]) <= rule["absolute"]):
                    return rule_id
        return None

    def mismatch(self, one, other):
        return None in self.differences(one, other).values()

    def tells_more_fully(self, fuller, report):
        def parts(one):
            steps = [(step["step_id"], step["status"], step["item"]) for step in one.steps]
            return Counter([*one.fields.items(), *one.claim_refs, *steps])

        is_alike = (self.status(fuller), fuller.attempt_count) == (self.status(report), report.attempt_count)
        return is_alike and parts(report) <= parts(fuller)


class Side:
    def __init__(self, reports, criteria):
        self._criteria = criteria
        standing = [report for report in reports if not any(self._corrects(other, report) for other in reports)]
        standing.sort(key=self._rank)
        self.judged = standing[-1] if standing else None
        self.results = [report for report in standing if criteria.is_final(report)]
        since = standing[standing.index(self.results[-1]) + 1 :] if self.results else []
        self.began_again = since[0].time if since else 0

    def may_have_ended_at(self, time):
        last = self.began_again and self.results[-1]
        return last and min(self.began_again, last.posted or last.received) <= time

    def _corrects(self, other, report):
        if not self._criteria.is_final(other) or other.last_import <= report.last_import:
            return False
        if report.posted is None:
            return report.is_undated or other.is_undated or report.time == other.time
        return report.time == other.moment and report.posted < self._criteria.imported_at[other.last_import]

    def _rank(self, report):
        return (
            report.moment,
            report.attempt_count,
            self._criteria.is_final(report),
            (report.last_import, report.place[0]),
            self._criteria.meaning(report) != "success",
            len(report.fields) + len(report.steps) + len(report.claim_refs),
            report.digest,
        )

    def distinct_results(self):
        """A result that the next or the last of its version tells more fully is not one of its own."""
        kept = []
        for report in reversed(self.results):
            later = [other for other in kept if other.workflow_version == report.workflow_version]
            if not any(self._criteria.tells_more_fully(other, report) for other in later[:1] + later[-1:]):
                kept.insert(0, report)
        return kept

    def conflicting(self):
        pairs = combinations(self.distinct_results(), 2)
        return [report for pair in pairs if tie(*pair) and self._criteria.mismatch(*pair) for report in pair]


def tie(one, other):
    are_rows_of_one_import = one.last_import and one.last_import == other.last_import
    return (one.moment, one.attempt_count) == (other.moment, other.attempt_count) and not are_rows_of_one_import


class Run:
    """`refusals` holds a side and a time for each. `accepted` holds a cause and a shadow's digest for each."""

    def __init__(self, ref, reports, refusals, accepted, waiver_id, criteria, now):
        self.ref, self._criteria = ref, criteria
        self.sides = {side: Side([r for r in reports if r.side == side], criteria) for side in ("current", "shadow")}
        current, shadow = self.current, self.shadow = [side.judged for side in self.sides.values()]
        by_weight = sorted(reports, key=lambda one: (one.side == "current", one.time, one.last_import, one.digest))
        self.tags = {key: value for report in by_weight for key, value in report.tags.items()}
        self.label = shadow and shadow.workflow_version
        self.refused = [(side, time) for side, time in refusals if not self.sides[side].results]
        self._is_rerun_refused = any(self.sides[side].may_have_ended_at(time) for side, time in refusals)
        self.time = max(time for _, time in self.refused) if self.refused else (shadow or current).time
        self.began_again = max(side.began_again for side in self.sides.values())
        self.pending_since = self.began_again or min((report.time for report in reports), default=self.time)

        self.verdict = self._verdict(now)
        self.is_compared = self.verdict in COMPARED
        self.unconfirmed = {
            side: time
            for side, time in sorted(refusals)
            if criteria.is_final(self.sides[side].judged) and not self.verdict.startswith("missing")
            if all(one.posted is None or one.posted <= time for one in reports if one.side == side)
            if all(one.received <= time for one in reports if one.side == side and not one.posted)
            if all(criteria.imported_at[n] <= time for one in reports if one.side == side for n in one.imports)
        }
        self.waiver_id, self.is_waived = waiver_id, bool(waiver_id) and self.verdict.startswith("missing")
        self.differences = criteria.differences(current, shadow) if self.is_compared else {}
        self.cause = frozenset(part for part, rule in self.differences.items() if rule is None)
        if self.cause and (self.cause, shadow.digest) in accepted:
            self.verdict = "excused"
        self.is_undated = self.is_compared and (current.is_undated or shadow.is_undated)
        self.has_result = criteria.is_final(shadow) and not shadow.is_undated and not self.refused
        self.hidden = list(self._hidden_results())
        self.anomalies = {kind for kind, _, _ in self.hidden if kind}
        self.outputs = self._outputs() if self.is_compared else None
        self.measures = {name for name, holds in self._measures().items() if holds}

    def _verdict(self, now):
        criteria = self._criteria
        if self.refused:
            return "missing_shadow" if "shadow" in dict(self.refused) else "missing_current"
        finished = [report for report in (self.current, self.shadow) if criteria.is_final(report)]
        grace = criteria.settings["grace_seconds"] * SECOND
        if not finished or (len(finished) == 1 and now < max(finished[0].time, self.began_again) + grace):
            return "pending"
        if not (self.current and self.shadow):
            return "missing_shadow" if self.current else "missing_current"
        if criteria.mismatch(self.current, self.shadow):
            return "mismatch"
        return "excused" if criteria.differences(self.current, self.shadow) else "match"

    def _hidden_results(self):
        """Each an anomaly or None, the label that it counts against, and the earlier result's time."""
        current, shadow = self.sides.values()
        yield from (("conflict", self.label or "", report.time) for report in current.conflicting())
        yield from (("conflict", report.workflow_version, report.time) for report in shadow.conflicting())
        allowed = max(len({report.trace_id for report in current.results if report.trace_id}), 1)
        for label in {report.workflow_version for report in shadow.results}:
            traces = set()
            for report in reversed(shadow.results):
                if report.workflow_version == label and report.trace_id:
                    traces.add(report.trace_id)
                    if len(traces) > allowed:
                        yield "ran_twice", label, report.time
                        break
            own = [report for report in shadow.distinct_results() if report.workflow_version == label]
            for n, report in enumerate(own, 1):
                was_cleared = any(later.attempt_count > report.attempt_count for later in own[n:])
                if was_cleared and self._criteria.meaning(report) == "success" and current.results:
                    bodies = [report.body | {"attempt_count": one.attempt_count} for one in current.results]
                    as_tried = [replace(report, body=body) for body in bodies]
                    if all(map(self._criteria.mismatch, current.results, as_tried)):
                        yield "rerun", label, report.time
                if current.results and all(self._criteria.mismatch(result, report) for result in current.results):
                    if any(later.attempt_count <= report.attempt_count and not tie(report, later) for later in own[n:]):
                        yield "rerun", label, report.time
                    elif n == len(own) and label != self.label:
                        yield None, label, report.time

    @property
    def is_clean_evidence(self):
        return self.verdict in CLEAN and not self.is_undated

    def _outputs(self):
        fields = [pair for pair in self.current.fields.items() if not self._criteria.ignores("fields", pair[0])]
        return frozenset(fields + ([] if self._criteria.ignores("claim_refs") else self.current.claim_refs))

    def _is_doubtful(self):
        currents, shadows = (side.results for side in self.sides.values())
        if self.verdict == "pending" and self._is_rerun_refused:
            return True
        if self.verdict != "pending" or not shadows:
            return False
        if currents and self._criteria.mismatch(currents[-1], shadows[-1]):
            return True
        both_failed_and_shadow_began_again = currents and shadows[-1] is not self.shadow
        return self._criteria.meaning(shadows[-1]) != "success" and not both_failed_and_shadow_began_again

    def _measures(self):
        current, shadow, criteria = self.current, self.shadow, self._criteria
        measures = {
            self.verdict: True,
            "anomaly": self.anomalies,
            "current_only": current and not shadow,
            "shadow_only": shadow and not current,
            "shadow_result": self.has_result,
            "shadow_success": self.has_result and criteria.meaning(shadow) == "success",
            "waived_shadow": self.is_waived and self.verdict == "missing_shadow",
            "waived_current": self.is_waived and self.verdict == "missing_current",
            "refused": self.refused and not self.is_waived,
            "doubtful": self._is_doubtful(),
        }
        if not self.is_compared:
            return measures
        meanings = criteria.meaning(current), criteria.meaning(shadow)
        has_values = any(side.fields or side.claim_refs for side in (current, shadow))
        is_one_row = current.imports and current.place[1] == shadow.place[1]
        return measures | {
            "undated": self.is_undated,
            "status_only": not has_values and not (current.steps and shadow.steps),
            "current_succeeded": meanings[0] == "success",
            "current_failed": meanings[0] in ("failure", "unlisted"),
            "shadow_failed": meanings[1] in ("failure", "unlisted"),
            "both_failed": meanings == ("failure", "failure"),
            "excused_current_failed": self.verdict == "excused" and meanings == ("failure", "success"),
            "excused_shadow_failed": self.verdict == "excused" and meanings == ("success", "failure"),
            "unlisted_status": "unlisted" in meanings,
            "copy": is_one_row
            or (current.trace_id and (current.trace_id, current.time) == (shadow.trace_id, shadow.time)),
            "has_output": self.outputs,
            "steps_on_current_alone": current.steps and not shadow.steps and not criteria.ignores("steps"),
        }
