"""Rates, worked out from each side's list of results."""

from collections import defaultdict

from tests.runs.model.judging import endings, worst


def runs_behind_rates(automation, label):
    """By StepId (None for the whole run) and figure: the refs of its runs."""
    criteria, found = automation.criteria, defaultdict(list)
    for run in automation.runs.values():
        currents = run.sides["current"].results
        shadows = [
            one for one in run.sides["shadow"].results if one.time >= automation.restarted and not one.is_undated
        ]
        own = shadows[0].workflow_version if shadows and label is None else label
        pair = [_first(results, criteria) for results in (currents, [s for s in shadows if s.workflow_version == own])]
        if None in pair or pair[0].is_undated:
            continue
        failed = [{None: criteria.meaning(one) != "success"} | _failed_steps(one) for one in pair]
        for step_id, current in failed[0].items():
            if (shadow := failed[1].get(step_id)) is None:
                figures = {"left_out": not (failed[0][None] or failed[1][None])}
            else:
                figures = {"pairs": True, "current_failed": current, "shadow_failed": shadow}
                figures |= {"only_current": current and not shadow, "only_shadow": shadow and not current}
            for figure in (name for name, holds in figures.items() if holds):
                found[step_id, figure].append(run.ref)
    return found


def _first(results, criteria):
    for one, later in zip(results, [*results[1:], None], strict=False):
        if not (later and later.workflow_version == one.workflow_version and criteria.tells_more_fully(later, one)):
            return one
    return None


def _failed_steps(report):
    return {key: worst(items) != "ok" for key, items in endings(report).items() if worst(items) != "skipped"}
