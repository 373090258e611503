"""Turns an engine's run into an observation. This is where all that the file does not name is left behind."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pilot.client.hashing import keyed_hash
from pilot.core.comparison.steps import folded_to_fit
from pilot.core.errors import Problem, RefusedError
from pilot.core.records.refusals import refused_row
from pilot.core.records.reports import Observation
from pilot.core.records.statuses import one_word_status
from pilot.core.times import to_ns
from pilot.core.validation.values import checked_ref
from pilot.engines.base import EngineRun, EngineStep
from pilot.engines.pulling.run_keys import as_text, run_id_of
from pilot.engines.settings import Pick, Source
from pilot.formats.reports.paths import WHOLE

_NEVER = datetime.fromtimestamp(0, UTC)


class Observed(NamedTuple):
    """`row` is safe to send, as an import takes it. Of a rejected run, it has the rule, and its key if it has one."""

    row: dict[str, Any]
    pipeline: str
    trace_id: str
    problem: Problem | None = None


def observe(source: Source, run: EngineRun, hash_key: str, refusal: RefusedError | None = None) -> Observed:
    """`refusal` is for a run whose details could not be had."""
    trace_id = if_safe(run.trace_id or run.id)
    record: dict[str, Any] = {"side": source.side.value}
    try:
        record["run"] = {
            "project_id": source.project,
            "automation_id": source.automation_of(run.pipeline),
            "run_id": run_id_of(run, source.settings_of(run.pipeline)),
            "trace_id": trace_id,
            "task_id": if_safe(run.task_id),
        }
        if refusal is None:
            observation = Observation.model_validate(record | _content(source, run, hash_key))
            return Observed(observation.model_dump(mode="json", exclude_defaults=True), run.pipeline, trace_id)
    except RefusedError as raised:
        refusal = refusal or raised
    return Observed(refused_row(record, refusal.rule), run.pipeline, trace_id, refusal.problems[0])


def _content(source: Source, run: EngineRun, hash_key: str) -> dict[str, Any]:
    content = {
        "status": run.status.value,
        "attempt_count": run.attempt,
        "observed_at": run.at,
        "workflow": source.workflow_of(run.pipeline),
        "workflow_version": if_safe("_".join(run.version.split())),
    }
    if not run.status.is_final:
        return content
    settings = source.settings_of(run.pipeline)
    tags = _picked(run, "tags", settings.tags, hash_key)
    return content | {
        "duration_ms": _milliseconds(run.resumed or run.started, run.at),
        "steps": folded_to_fit([_step(step) for step in sorted(run.steps, key=lambda step: step.ended or _NEVER)]),
        "fields": _picked(run, "fields", settings.fields, hash_key),
        "tags": {name: _tag(as_text(value)) for name, value in tags.items() if value != ""},
    }


def _tag(text: str) -> str:
    """`North America` is `North_America`, as from a file. One that is unsafe stays as it is, and is refused."""
    return if_safe(text, one_word_status) or text


def _step(step: EngineStep) -> dict[str, Any]:
    return {
        "step_id": step.name,
        "status": step.status,
        "item": step.item,
        "completed_at": step.ended,
        "duration_ms": _milliseconds(step.started, step.ended),
    }


def _picked(run: EngineRun, kind: str, picks: dict[str, Pick], hash_key: str) -> dict[str, Any]:
    values = {}
    for name, pick in picks.items():
        document = run.params if pick.params else run.outputs.get(pick.output)
        if isinstance(document, str) and pick.path != WHOLE:
            document = _structure_in(document)
        if document is None or (value := pick.compiled.find(document, f"{kind}.{name}")) is None:
            continue
        if not pick.hash and isinstance(value, dict | list):
            message = "is a list or an object; pick one value of it, or keep its hash with `hash = true`"
            raise RefusedError("not_a_scalar", message, f"{kind}.{name}")
        values[name] = keyed_hash(value, hash_key) if pick.hash else value
    return values


def _structure_in(text: str) -> Any:
    """A shell task's output is text, even if it prints JSON."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return parsed if isinstance(parsed, dict | list) else text


def if_safe(text: str, check: Callable[[str], str] = checked_ref) -> str:
    """Or else nothing. For a name that people type into an engine and that is not compared, so that it costs no run."""
    try:
        return check(text)
    except RefusedError:
        return ""


def _milliseconds(since: datetime | None, until: datetime | None) -> int | None:
    return max(0, round((to_ns(until) - to_ns(since)) / 1e6)) if since and until else None
