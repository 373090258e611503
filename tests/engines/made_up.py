"""An engine whose runs a test lists by hand, for what is common to all engines."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from pilot.core.records.vocabulary import ActivityStatus
from pilot.engines.base import Engine, EngineRun, EngineStep, Page, RunStatus
from pilot.engines.http import page_by_offset
from pilot.engines.settings import Output, Source

NOW = datetime.now(UTC).replace(microsecond=0)


class MadeUpSource(Source):
    offered = ("result", "params")


def ran(name, *, hours_ago=1.0, rows=1, **keys):
    at = NOW - timedelta(hours=hours_ago)
    usual = {"id": f"id-{name}", "pipeline": "sales", "status": RunStatus.COMPLETED, "at": at, "partition": str(name)}
    usual |= {
        "steps": [EngineStep("load", ActivityStatus.OK)],
        "outputs": {Output("result"): {"rows": rows, "cents": 5}},
    }
    return EngineRun(**usual | keys)


def made_up_engine():
    """A class of its own for each test. `before(what)` is called with a position, or with a run that is read."""

    class MadeUp(Engine):
        title, settings = "Made-up", MadeUpSource
        runs, graphs, read = [], {}, []
        before = staticmethod(lambda what: None)

        def list_runs(self, since, position):
            self.before(position)
            rows = [{"run": run} for run in self.runs if run.at >= since]

            def fetch(offset):
                return rows[offset : offset + 4], offset + 4 < len(rows)

            found, following = page_by_offset(position, fetch, lambda row: row["run"].id)
            return Page([replace(row["run"], listed=row["run"]) for row in found], following)

        def read_run(self, run, outputs):
            self.before(run)
            self.read.append(run.id)
            return [run]

        def graph(self, pipeline):
            return self.graphs.get(pipeline)

        @staticmethod
        def link(source, run):
            return f"{source.url}/runs/{run.trace_id}"

        def close(self):
            pass

    return MadeUp


def failing(error, when=lambda what: True):
    def before(what):
        if when(what):
            raise error

    return staticmethod(before)


TABLE = {"engine": "made_up", "url": "http://engine.example.test", "fields": {"rows": "rows"}}
