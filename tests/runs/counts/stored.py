"""Reads every count that is kept of an automation, with names in place of ids and without the zeros."""

from collections import Counter

from pilot.runs.counts.rates import RATE_MARKS
from pilot.runs.models import (
    DivergenceCount,
    DurationCount,
    MarkKind,
    RuleCount,
    RunCount,
    RunMark,
    Span,
    StepOkCount,
    StepTally,
)
from pilot.runs.models.measures import NO_VERSION, UNDATED_VERSION, Measure


def as_a_set(cause):
    return frozenset(
        ("status", *(part[side].replace("-", "_") for side in ("current", "shadow")))
        if part["field"] == "status"
        else (part["field"], part["key"])
        for part in cause
    )


def stored_counts(automation):
    counts, versions, causes = Counter(), {NO_VERSION: None, UNDATED_VERSION: "undated"}, {}
    for version in automation.reported_versions.all():
        versions[version.pk] = version.side, version.label
        counts["version", versions[version.pk]] += version.run_count
    for divergence in automation.divergences.all():
        causes[divergence.pk] = as_a_set(divergence.cause)
        counts["divergence", causes[divergence.pk]] += divergence.count

    def rows(model):
        for row in model.objects.filter(automation=automation).values():
            yield (Span(row["span"]).name, row["bucket"], versions[row["version"]]), row

    for bucket, row in rows(RunCount):
        counts.update({("runs", *bucket, measure.column): row[measure.column] for measure in Measure})
        if bucket[0] == "HOUR":
            counts["outputs vary", *bucket] = int(row["has_output"] * row["output_squares"] != row["output_sum"] ** 2)
            counts.update({(f"{end} current", *bucket): row[f"{end}_current_ns"] or 0 for end in ("oldest", "newest")})
    for bucket, row in rows(DivergenceCount):
        cause = causes[row["divergence_id"]]
        counts.update({("divergence runs", *bucket, cause, name): row[name] for name in ("excused", "mismatch")})
    for bucket, row in rows(DurationCount):
        counts.update({("durations", *bucket, row["bin"], side): row[side] for side in ("current", "shadow")})
    for bucket, row in rows(StepOkCount):
        counts["ok steps", *bucket, row["step_id"], "n"] += row["n"]
    for bucket, row in rows(RuleCount):
        counts.update({("rule", *bucket, row["rule_id"], name): row[name] for name in ("excused", "mismatch")})
    tallies = StepTally.objects.filter(version__automation=automation)
    for version, *key, n in tallies.values_list("version", "step_id", "metric", "bin", "n"):
        counts["step", versions[version], *key] += n
    marks = RunMark.objects.filter(automation=automation).exclude(kind__in=RATE_MARKS.values())
    for run, time_ns, kind, ref, *rest in marks.values_list("run__ref", "time_ns", "kind", "ref", "key", "earlier_ns"):
        name = MarkKind(kind).name
        owner = versions[ref] if name.startswith("STEP") else ref if name == "RULE" or ref != automation.pk else None
        counts["mark", run, time_ns, name, owner, *rest] += 1
    return {key: n for key, n in counts.items() if n}
