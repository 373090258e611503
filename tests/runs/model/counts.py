"""What each table of counts should hold, in the terms in which `tests.runs.counts.stored` reads them."""

from collections import Counter, defaultdict

from pilot.core.statistics.histogram import bin_of
from pilot.core.times import DAY, HOUR
from tests.runs.model.judging import endings, worst


def expected_counts(automation):
    counts, hours = Counter(), defaultdict(list)
    for run in automation.runs.values():
        version = "undated" if run.is_undated else run.shadow and ("shadow", run.label)
        buckets = ("HOUR", run.time // HOUR, version), ("DAY", run.time // DAY, version)
        counts.update(("runs", *bucket, name) for bucket in (*buckets, ("ALL", 0, None)) for name in run.measures)
        counts.update(_of_steps(run))
        counts.update(("mark", run.ref, run.time, *mark) for mark in _marks(run, automation.criteria))
        if run.is_compared:
            counts.update((table, *bucket, *key) for bucket in buckets for table, *key in _of_a_pair(run))
            for rule in set(run.differences.values()) - {None}:
                counts.update(("rule", *bucket, rule, run.verdict) for bucket in (*buckets, ("ALL", 0, None)))
            hours[buckets[0]].append(run)
        if run.cause:
            counts["divergence", run.cause] += 1
    for hour, runs in hours.items():
        counts["outputs vary", *hour] = int(len({run.outputs for run in runs if run.outputs}) > 1)
        if hour[2] != "undated":
            counts["oldest current", *hour] = min(run.current.time for run in runs)
            counts["newest current", *hour] = max(run.current.time for run in runs)
    return dict(+counts)


def _of_a_pair(run):
    if run.cause:
        yield "divergence runs", run.cause, run.verdict
    if None not in (run.current.duration_ms, run.shadow.duration_ms):
        yield from (("durations", bin_of(report.duration_ms), report.side) for report in (run.current, run.shadow))
    yield from (("ok steps", step_id, "n") for step_id, items in endings(run.shadow).items() if worst(items) == "ok")


def _of_steps(run):
    for report in filter(None, (run.current, run.shadow)):
        version, steps = (report.side, report.workflow_version), endings(report)
        yield "version", version
        ends = [(step_id, worst(items)) for step_id, items in steps.items()]
        ends += [(step_id, "first_failure") for step_id, status in ends if status == "failed"][:1]
        failed = [(step["step_id"], step["item"]) for step in report.steps if step["status"] == "failed"]
        ends += [
            (step_id, "retried")
            for step_id, items in steps.items()
            if worst(items) == "ok" and any(one["status"] == "ok" and (step_id, one["item"]) in failed for one in items)
        ]
        for step_id, metric in ends:
            yield "step", version, step_id, metric, 0
            if metric != "ok":
                yield "mark", run.ref, run.time, f"STEP_{metric.upper()}", version, step_id, None
        for step_id, items in steps.items():
            if durations := [item["duration_ms"] for item in items if item["duration_ms"] is not None]:
                yield "step", version, step_id, "duration", bin_of(max(durations))


def _marks(run, criteria):
    yield from (("FLAG", None, name, None) for name in run.measures & {"anomaly", "current_failed", "refused"})
    yield from (("TAG", None, f"{key}:{value}", None) for key, value in run.tags.items())
    yield from (("RULE", rule, "", None) for rule in set(run.differences.values()) - {None})
    yield from (("UNCONFIRMED", None, side, time) for side, time in run.unconfirmed.items())
    if run.is_waived:
        yield "WAIVED", None, str(run.waiver_id), None
    if run.is_compared:
        unlisted = {criteria.status(one) for one in (run.current, run.shadow) if criteria.meaning(one) == "unlisted"}
        yield from (("UNLISTED_STATUS", None, status, None) for status in unlisted)
    for label in {label for _, label, _ in run.hidden}:
        newest = max(time for _, its_label, time in run.hidden if its_label == label)
        if run.is_clean_evidence:
            yield "RERUN", None, label, newest
        if label != (run.label or ""):
            yield "REPLACED", None, label, newest
