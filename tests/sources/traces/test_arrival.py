"""However spans arrive, each run comes to what its job really did. The jobs and the arrivals are drawn by seed."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.reports import both, step, unique
from tests.support.traces import PROTOBUF, ROUTE, as_protobuf, export, new_trace, span, steps_of

STORIES = ("same", "differs", "rerun", "refused_step", "refused_run")
LINKS = ("parent", "side", "time", "run_id", "other_trace")  # what ties a step to its run


class Job:
    """One run's spans, and what pilot must make of them."""

    def __init__(self, dice, run_id, story, link, since):
        self.run_id, self.story, self.spans = run_id, story, []
        self._dice, self._link, self._since, self._runs = dice, link, since, 0
        self._trace = new_trace() if dice.random() < 0.6 else None  # then both sides share it
        current, shadow = self._results(), self._results()
        self._ran("current", current)
        if story in ("differs", "rerun"):
            wrong = [*shadow, ("check", "", True)]
            self._ran("shadow", wrong)
            if story == "differs":
                shadow = wrong
            else:
                self._trace = None
                self._ran("shadow", shadow)
        elif story == "refused_step":
            self._ran("shadow", [*shadow, ("load", "two words", False)])
        else:
            self._ran("shadow", shadow, **{"fields.note": "https://x.test/"} if story == "refused_run" else {})
        self.steps = [
            [" ".join(filter(None, (name, item, "failed" if failed else "ok"))) for name, item, failed in results]
            for results in (current, shadow)
        ]

    def _results(self):
        results = [("fetch", "", False)]
        for item in self._dice.sample(["eu", "us"], 2):
            results += [("load", item, True)] * self._dice.randrange(2) + [("load", item, False)]
        return results

    def _ran(self, side, results, **values):
        self._runs += 1
        # Sides run at once, unless only time tells their steps apart.
        start = self._runs * (20 if self._link == "time" or self._runs == 3 else 1)
        when = {"since": self._since}
        run = span(trace=self._trace, at=(start, start + 15), **when, run_id=self.run_id, side=side, **values)
        between = span("call", under=run, **when)
        link = {
            "parent": {"under": run},
            "side": {"under": between, "side": side},
            "time": {"under": between},
            "run_id": {"under": between, "side": side, "run_id": self.run_id},
            "other_trace": {"side": side, "run_id": self.run_id},
        }[self._link]
        self.spans += [run, between]
        for place, (name, item, failed) in enumerate(results):
            at = (start + self._dice.randint(0, place), start + place + 1)
            self.spans.append(span("s", at=at, **when, failed=failed, step_id=name, item=item, **link))

    def check(self, run):
        assert steps_of(run["current"]) == self.steps[0]
        if self.story.startswith("refused"):
            assert (run["verdict"], run["shadow"], len(run["refused"])) == ("missing_shadow", None, 1)
        else:
            assert steps_of(run["shadow"]) == self.steps[1]
            assert (run["verdict"], run["refused"]) == ("mismatch" if self.story == "differs" else "match", [])
        is_rerun = self.story == "rerun"
        assert {anomaly["kind"] for anomaly in run["anomalies"]} == ({"rerun", "ran_twice"} if is_rerun else set())
        assert len(run["earlier"]) == is_rerun


def mark_fixed(api, project, missing):
    """A divergence that any run shows while that step has yet to arrive."""
    steps = [step("fetch"), step("load", item="eu"), step("load", item="us")]
    api.send(
        both(f"no-{missing}", {"steps": [s for s in steps if s["step_id"] != missing]}, project=project, steps=steps)
    )
    api.ok("POST", f"divergences/{api.run(f'no-{missing}', project_id=project)['divergence']}/fix/", {"reason": "Done"})


def deliver_and_check(api, seed, each):
    dice, project = random.Random(seed), unique()
    for missing in ("fetch", "load"):
        mark_fixed(api, project, missing)
    since = time.time_ns()  # after the fixes, so that these runs can bring their divergences back
    jobs = [Job(dice, f"run-{n}", story, LINKS[(n + seed) % 5], since) for n, story in enumerate(STORIES)]
    spans = [one for job in jobs for one in job.spans]
    spans += dice.choices(spans, k=15)
    dice.shuffle(spans)
    requests = []
    while spans:
        size = dice.choice([1, 1, 2, 5, 12])
        request, spans = export(spans[:size], project_id=project), spans[size:]
        requests.append((as_protobuf(request), PROTOBUF) if dice.random() < 0.5 else (request, "application/json"))

    statuses = each(lambda sent: api.post(ROUTE, sent[0], role="reporter", content_type=sent[1]).status_code, requests)

    assert set(statuses) == {200}
    for job in jobs:
        job.check(api.run(job.run_id, project_id=project))
    divergences = api.rows("divergences/", project_id=project)
    assert sorted((row["state"], row["cause"][0]["key"], row["count"], row["recurrences"]) for row in divergences) == [
        ("fixed", "fetch", 1, 0),
        ("fixed", "load", 1, 0),
        ("open", "check", 1, 0),
    ]


@pytest.mark.parametrize("seed", range(15))
def test_splits_order_and_resends_change_nothing(api, seed):
    deliver_and_check(api, seed, map)


@pytest.mark.parametrize("seed", range(100, 103))
def test_nor_do_requests_that_arrive_together(server, seed):
    with ThreadPoolExecutor(6) as pool:
        deliver_and_check(server, seed, pool.map)


def test_a_divergence_that_really_comes_back_is_counted_once(api):
    mark_fixed(api, "shop", "fetch")
    when = {"since": time.time_ns()}
    current, shadow = (span(**when, run_id="run-1", side=side) for side in ("current", "shadow"))
    loads = [span(under=run, **when, step_id="load", item=item) for item in ("eu", "us") for run in (current, shadow)]
    for one in (current, shadow, span(under=current, **when, step_id="fetch"), *loads):
        api.ok("POST", ROUTE, export([one], project_id="shop"))
    assert [(row["state"], row["count"], row["recurrences"]) for row in api.rows("divergences/")] == [("open", 2, 1)]
