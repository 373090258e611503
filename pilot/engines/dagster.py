"""Dagster, open source or Dagster+, by its GraphQL API. It sends queries, and never a mutation."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pilot.core.errors import RefusedError
from pilot.core.records.vocabulary import ActivityStatus
from pilot.engines.base import EngineRun, EngineStep, Graph, Page, RunAddress, RunStatus
from pilot.engines.faults import SourceError, SourceFault
from pilot.engines.http import START_OVER, HttpEngine, HttpSource, Json, segment
from pilot.engines.settings import Output

PAGE_SIZE = 100

_STATUSES = {
    **dict.fromkeys(("QUEUED", "NOT_STARTED", "STARTING"), RunStatus.QUEUED),
    "SUCCESS": RunStatus.COMPLETED,
    "FAILURE": RunStatus.FAILED,
    "CANCELED": RunStatus.CANCELLED,
}
_STEP_STATUSES = {"SUCCESS": ActivityStatus.OK, "SKIPPED": ActivityStatus.SKIPPED}
_FAULTS = {"UnauthorizedError": SourceFault.UNAUTHORIZED, "PythonError": SourceFault.FAILING}
_LONGEST_LINEAGE = 100

_RUNS = """query Runs($filter: RunsFilter, $cursor: String, $limit: Int,
           $config: Boolean = false, $steps: Boolean = false, $outputs: Boolean = false) {
  runsOrError(filter: $filter, cursor: $cursor, limit: $limit) { __typename ... on Runs { results {
    id jobName status creationTime startTime endTime parentRunId pipelineSnapshotId parentPipelineSnapshotId
    tags { key value }
    repositoryOrigin { repositoryName repositoryLocationName }
    runConfig @include(if: $config)
    stepKeysToExecute @include(if: $steps)
    stepStats @include(if: $steps) {
      stepKey status startTime endTime
      materializations @include(if: $outputs) { assetKey { path } metadataEntries {
        label
        ... on IntMetadataEntry { intRepr }
        ... on FloatMetadataEntry { floatValue }
        ... on BoolMetadataEntry { boolValue }
        ... on TextMetadataEntry { text }
        ... on MarkdownMetadataEntry { mdStr }
        ... on JsonMetadataEntry { jsonString }
        ... on TimestampMetadataEntry { timestamp }
      } }
    }
  } } }
}"""
_TICK = """query Tick($schedule: InstigationSelector!, $tick: ID!) {
  instigationStateOrError(instigationSelector: $schedule) {
    __typename ... on InstigationState { tick(tickId: $tick) { timestamp } }
  }
}"""
_GRAPH = """query Graph($snapshot: String) {
  pipelineSnapshotOrError(snapshotId: $snapshot) { __typename ... on PipelineSnapshot {
    solidHandles { handleID solid { inputs { dependsOn { solid { name } } } } }
  } }
}"""


class DagsterSource(HttpSource):
    offered = ("step", "params")


class Dagster(HttpEngine[DagsterSource]):
    title = "Dagster"
    settings = DagsterSource
    gathers = 10

    def __init__(self, source: DagsterSource) -> None:
        super().__init__(source, source.url.removesuffix("/graphql"))
        pipelines = source.all_settings
        outputs = {output.kind for settings in pipelines for output in settings.outputs}
        self._config = "params" in outputs or any(settings.keys_by("params") for settings in pipelines)
        self._outputs = "step" in outputs

    def credentials(self) -> Mapping[str, str]:
        """Dagster+ has a header of its own. A proxy before the open-source server reads the usual one."""
        return {**super().credentials(), **({"Dagster-Cloud-Api-Token": self.token()} if self.source.token_env else {})}

    def list_runs(self, since: datetime, position: str) -> Page:
        only = self.source.exact_pipelines or ()
        filters = {"updatedAfter": since.timestamp(), **({"pipelineName": only[0]} if len(only) == 1 else {})}
        cursor = None if position in ("", START_OVER) else position
        rows = self._runs(filters, cursor=cursor, limit=PAGE_SIZE, config=self._config)
        # Pages overlap by one run. An empty one thus means that the run at the cursor has been deleted.
        following = rows[-2]["id"] if len(rows) == PAGE_SIZE else START_OVER if cursor and not rows else ""
        return Page([_run(row) for row in rows], following)

    def gather(self, runs: Sequence[EngineRun]) -> Sequence[EngineRun]:
        detailed = self._detailed([run.id for run in runs if run.status.is_final])
        return [replace(run, listed=detailed.get(run.id)) if run.status.is_final else run for run in runs]

    def read_run(self, run: EngineRun, outputs: frozenset[Output]) -> Sequence[EngineRun]:
        if run.listed is None:
            return []
        lineage = self._lineage(run.listed)
        # An automatic retry is the same run at its next attempt. A person's re-execution is that run done again.
        attempts = 1
        while attempts < len(lineage) and _retries(lineage[attempts - 1]) == _retries(lineage[attempts]) + 1:
            attempts += 1
        run = replace(
            run,
            trace_id=lineage[attempts - 1]["id"],
            attempt=attempts,
            started=_time(lineage[-1]["startTime"]),
            resumed=_time(lineage[attempts - 1]["startTime"]),
        )
        if _tag(lineage[-1], "schedule_name") and self.source.settings_of(run.pipeline).keys_by("scheduled"):
            scheduled = self._scheduled(lineage[-1])
            run = replace(run, scheduled=scheduled, partition=run.partition if scheduled else "")
        if not run.status.is_final:
            return [run]
        stats = _with_inherited_steps(lineage)
        values = {output: _metadata(stats, output) for output in outputs if output.kind == "step"}
        return [replace(run, steps=list(_steps(stats)), outputs=values)]

    def graph(self, pipeline: str) -> Graph | None:
        """From the snapshot of the job's newest run, which needs no code location to be up."""
        if not (snapshot := next(map(_snapshot, self._runs({"pipelineName": pipeline}, limit=1)), "")):
            return None
        found = self._query(_GRAPH, snapshot=snapshot)
        return Graph(_upstream(found["solidHandles"]), _label(snapshot)) if "solidHandles" in found else None

    @staticmethod
    def link(source: DagsterSource, run: RunAddress) -> str:
        return f"{source.ui_url or source.url.removesuffix('/graphql')}/runs/{segment(run.trace_id)}"

    def _query(self, query: str, **variables: Any) -> Json:
        answer = self.call("POST", "graphql", json={"query": query, "variables": variables})
        if answer.get("errors"):
            raise SourceError(SourceFault.FAILING)
        found: Json = next(iter(answer["data"].values()))
        if fault := _FAULTS.get(found["__typename"]):
            raise SourceError(fault)
        return found

    def _runs(self, filters: Json, **variables: Any) -> list[Json]:
        return list(self._query(_RUNS, filter=filters, **variables)["results"])

    def _detailed(self, ids: list[str]) -> dict[str, Json]:
        rows = self._runs({"runIds": ids}, limit=len(ids), steps=True, outputs=self._outputs) if ids else ()
        return {row["id"]: row for row in rows}

    def _lineage(self, row: Json) -> list[Json]:
        """It, and the runs that it re-executes, latest first."""
        lineage = [row]
        while (parent := lineage[-1]["parentRunId"]) and len(lineage) < _LONGEST_LINEAGE:
            if (found := self._detailed([parent]).get(parent)) is None:
                break
            lineage.append(found)
        return lineage

    def _scheduled(self, row: Json) -> datetime | None:
        """The run's own tag for it is hidden from the API. None once the schedule has been removed."""
        if not (row["repositoryOrigin"] and _tag(row, "tick")):
            return None
        schedule = {**row["repositoryOrigin"], "name": _tag(row, "schedule_name")}
        found = self._query(_TICK, schedule=schedule, tick=_tag(row, "tick"))
        return _time(found["tick"]["timestamp"]) if "tick" in found else None


def _run(row: Json) -> EngineRun:
    return EngineRun(
        id=row["id"],
        pipeline=row["jobName"],
        status=_STATUSES.get(row["status"], RunStatus.RUNNING),
        at=datetime.fromtimestamp(row["endTime"] or row["startTime"] or row["creationTime"], UTC),
        version=_label(_snapshot(row)),
        started=_time(row["startTime"]),
        partition=_tag(row, "partition"),
        params=row.get("runConfig"),
        listed=row,
    )


def _time(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def _tag(row: Json, name: str) -> str:
    return next((str(tag["value"]) for tag in row["tags"] if tag["key"] == f"dagster/{name}"), "")


def _retries(row: Json) -> int:
    return int(number) if (number := _tag(row, "retry_number")).isdecimal() else 0


def _snapshot(row: Json) -> str:
    """Of the whole job, also for a run of some of its steps."""
    return row["parentPipelineSnapshotId"] or row["pipelineSnapshotId"] or ""


def _label(snapshot: str) -> str:
    return snapshot[:8]


def _split(step_key: str) -> tuple[str, str]:
    """`load[eu]` is the item `eu` of `load`."""
    name, _, item = step_key.partition("[")
    return name, item.removesuffix("]")


def _with_inherited_steps(lineage: list[Json]) -> list[Json]:
    """A re-execution of some steps stands on the results of the others."""
    stats: list[Json] = []
    for row in reversed(lineage):
        own = [stat for stat in row["stepStats"] if stat["startTime"] or stat["status"] == "FAILURE"]
        if row["stepKeysToExecute"] is None and not row["parentPipelineSnapshotId"]:
            stats = []
        planned = {_split(key) for key in (*(row["stepKeysToExecute"] or ()), *(stat["stepKey"] for stat in own))}
        whole = {name for name, item in planned if item in ("", "?")}
        stats = [stat for stat in stats if (key := _split(stat["stepKey"])) not in planned and key[0] not in whole]
        stats += own
    return stats


def _steps(stats: list[Json]) -> Iterator[EngineStep]:
    """A mapping key is made from the job's data, and items are only counted, so they are numbered instead."""
    counts: Counter[str] = Counter()
    for stat in stats:
        name, key = _split(stat["stepKey"])
        status = _STEP_STATUSES.get(stat["status"], ActivityStatus.FAILED)
        yield EngineStep(name, status, key and str(counts[name]), _time(stat["startTime"]), _time(stat["endTime"]))
        counts[name] += 1


def _metadata(stats: list[Json], output: Output) -> Any:
    by_item = {}
    for stat in stats:
        name, item = _split(stat["stepKey"])
        if (name, stat["status"]) != (output.name, "SUCCESS"):
            continue
        assets: defaultdict[str, Json] = defaultdict(dict)
        for event in stat["materializations"]:
            asset = "/".join(event["assetKey"]["path"]) if event["assetKey"] else ""
            assets[asset] |= {entry["label"]: _value(entry) for entry in event["metadataEntries"]}
        if len(assets) > 1 and not output.key:
            raise RefusedError("several_assets", "needs `key`, as its step has several assets", "fields")
        by_item[item] = assets.get(output.key) if output.key else next(iter(assets.values()), None)
    return by_item.get("") if "" in by_item else [by_item[item] for item in sorted(by_item)] or None


def _value(entry: Json) -> Any:
    if "intRepr" in entry:  # GraphQL's own integers end at 32 bits
        return None if entry["intRepr"] == "None" else int(entry["intRepr"])
    if "jsonString" in entry:
        return json.loads(entry["jsonString"])
    return next((value for key, value in entry.items() if key != "label"), None)


def _upstream(handles: list[Json]) -> dict[str, list[str]]:
    """Of the ops. One within a graph is `graph.op`, and waits for what its graph waits for."""
    waits_for, members = {}, defaultdict(list)
    for handle in handles:
        graph, dot, _ = handle["handleID"].rpartition(".")
        members[graph].append(handle["handleID"])
        needed = (output["solid"]["name"] for put in handle["solid"]["inputs"] for output in put["dependsOn"])
        waits_for[handle["handleID"]] = [graph + dot + name for name in dict.fromkeys(needed)]

    def last_ops(node: str) -> list[str]:
        inner = {earlier for member in members.get(node, ()) for earlier in waits_for[member]}
        return [op for member in members.get(node, ()) if member not in inner for op in last_ops(member)] or [node]

    def before(node: str) -> list[str]:
        own = [op for earlier in waits_for.get(node, ()) for op in last_ops(earlier)]
        return own or (before(node.rpartition(".")[0]) if "." in node else [])

    return {node: before(node) for node in waits_for if node not in members}
