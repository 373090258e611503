"""Counts again from the runs and their reports, the slow way, to check the counts that ingest keeps."""

from collections import Counter

from pilot.core.statistics.histogram import bin_of
from pilot.core.times import DAY, HOUR
from pilot.runs.models import Divergence, Kind, Run, RunMark, Span, StepTally, Tally

_STEP_KINDS = {"blocked": Kind.STEP_BLOCKED, "failed": Kind.STEP_FAILED, "skipped": Kind.STEP_SKIPPED}


def kept():
    counts = Counter()
    for *key, n in Tally.objects.values_list("automation", "kind", "span", "bucket", "ref", "key", "n"):
        counts["tally", *key] = n
    for *key, n in StepTally.objects.values_list("version", "step_id", "metric", "bin", "n"):
        counts["step", *key] = n
    counts.update(("mark", *row) for row in RunMark.objects.values_list("run", "kind", "ref", "key", "time_ns"))
    counts.update({("divergence", pk): n for pk, n in Divergence.objects.values_list("pk", "count")})
    return {key: n for key, n in counts.items() if n}


def recounted():
    counts = Counter()
    for run in Run.objects.prefetch_related("observations"):
        counts.update(_of_row(run))
        counts.update(_of_steps(run))
    return dict(counts)


def _by_time(run, kind, ref, key):
    yield "tally", run.automation_id, kind, Span.HOUR, run.time_ns // HOUR, ref, key
    yield "tally", run.automation_id, kind, Span.DAY, run.time_ns // DAY, ref, key


def _for_all_time(run, kind, ref, key):
    return "tally", run.automation_id, kind, Span.ALL, 0, ref, key


def _is_compared(run):
    return run.verdict in ("match", "excused", "mismatch")


def _of_row(run):
    yield from _by_time(run, Kind.VERDICT, 0, run.verdict)
    yield _for_all_time(run, Kind.VERDICT, 0, run.verdict)
    flags = {
        "anomaly": run.anomaly_kinds,
        "current_only": run.current_status and not run.shadow_status,
        "shadow_only": run.shadow_status and not run.current_status,
        "status_only": _is_compared(run) and run.status_only,
        "current_failed": _is_compared(run) and run.current_failed,
        "derived": _is_compared(run) and run.shadow_origin != "posted",
    }
    for flag in (flag for flag, is_set in flags.items() if is_set):
        yield from _by_time(run, Kind.FLAG, 0, flag)
        if flag in ("anomaly", "current_failed", "derived"):
            yield "mark", run.pk, Kind.FLAG, run.automation_id, flag, run.time_ns
    if _is_compared(run) and None not in (run.current_duration_ms, run.shadow_duration_ms):
        yield from _by_time(run, Kind.DURATION, bin_of(run.current_duration_ms), "current")
        yield from _by_time(run, Kind.DURATION, bin_of(run.shadow_duration_ms), "shadow")
    if run.divergence_id:
        yield "divergence", run.divergence_id
        yield from _by_time(run, Kind.DIVERGENCE, run.divergence_id, run.verdict)
    for rule_id in {difference.rule_id for difference in run.differences} - {None}:
        yield _for_all_time(run, Kind.RULE, rule_id, run.verdict)
        yield "mark", run.pk, Kind.RULE, rule_id, "", run.time_ns


def _of_steps(run):
    for stored in run.observations.all():
        if stored.digest != getattr(run, f"{stored.side}_digest"):
            continue
        version = getattr(run, f"{stored.side}_version_id")
        yield _for_all_time(run, Kind.VERSION, version, "")
        steps = [] if stored.origin == "derived" else stored.document.get("steps", [])
        last = [step for n, step in enumerate(steps) if all(step["step_id"] != s["step_id"] for s in steps[n + 1 :])]
        for step in last:
            yield "step", version, step["step_id"], step["status"], 0
            if "duration_ms" in step:
                yield "step", version, step["step_id"], "duration", bin_of(step["duration_ms"])
            if step["status"] != "ok":
                yield "mark", run.pk, _STEP_KINDS[step["status"]], version, step["step_id"], run.time_ns
            elif stored.side == "shadow" and _is_compared(run):
                yield from _by_time(run, Kind.STEP_OK, version, step["step_id"])
        for step in [step for step in last if step["status"] == "failed"][:1]:
            yield "step", version, step["step_id"], "first_failure", 0
            yield "mark", run.pk, Kind.STEP_FIRST_FAILURE, version, step["step_id"], run.time_ns
