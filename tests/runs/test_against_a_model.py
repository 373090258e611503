"""Whatever happens to an automation, in whatever order, its runs, counts and readiness equal those of a slow model."""

import time
from collections import Counter
from random import Random

import pytest

from pilot.core.times import DAY, HOUR, SECOND, format_time, from_ns
from pilot.runs.judging.services import judge_overdue
from pilot.runs.models import Automation, Import
from tests.runs.calls import WHY
from tests.runs.counts.stored import as_a_set, stored_counts
from tests.runs.model.automation import ModelAutomation
from tests.runs.model.counts import expected_counts
from tests.runs.model.rates import runs_behind_rates
from tests.runs.model.readiness import Evidence
from tests.support.reports import run_ref, step

SEEDS, STEPS = 8, 50
MINUTE = 60 * SECOND
START = 20_600 * DAY + 22 * HOUR + 17 * MINUTE
SIDES = ("current", "shadow")

# The first choice of each is how an automation begins.
SETTINGS = {
    "status_map": [{}, {"skipped": "completed"}, {"skipped": "running"}, {"timed_out": "failed"}],
    "grace_seconds": [900, 0, 7200],
    "evidence_versions": ["newest", "all", "newest"],
}
POLICY = {
    "window_days": [14, 1],
    "max_mismatch_rate": [0.7, 0.2, 0.9],
    "min_clean_runs": [None, 1, 2],
    "min_coverage": [0.7, 0.99],
    "max_run_hours": [24, 1],
    "min_failed_runs": [0, 1],
    "min_soak_hours": [1, 0, 24],
    "max_silence_hours": [48, 1],
    "require_outputs": [True, False],
}
RULES = [
    *({"kind": "ignore", "field": field} for field in ("fields", "steps", "attempt_count", "claim_refs")),
    {"kind": "ignore", "field": "fields", "key": "rows"},
    {"kind": "ignore", "field": "steps", "key": "send"},
    {"kind": "tolerance", "field": "fields", "key": "rows", "absolute": 1},
]
VALUES = {
    "status": ["completed"] * 6 + ["failed", "failed", "running", "running", "Timed-Out", "timed_out", "skipped"],
    "attempt_count": [0, 0, 0, 1],
    "fields": [{}, {"rows": 1}, {"rows": 1}, {"rows": 2}, {"rows": 9}, {"rows": 1, "total": 5}],
    "claim_refs": [[], [], ["claim"]],
    "duration_ms": [None, 5, 900.5],
    "tags": [{}, {}, {"region": "eu"}, {"region": "us", "kind": "sale"}],
    "trace_id": ["", "", "one", "two"],
}


class Team:
    """Does each thing to pilot, through its API, and to the model."""

    def __init__(self, api, finish_jobs, seed):
        self.api, self.finish_jobs, self.random = api, finish_jobs, Random(seed)
        settings, policy = ({name: choices[0] for name, choices in group.items()} for group in (SETTINGS, POLICY))
        self.model = ModelAutomation(START, settings, policy)
        self.run_count = self.random.choice([2, 4, 9])  # few runs have long histories, and many make evidence
        self.label, self.sent, self.imports = "", [], []

    def begin(self):
        self.post(self.pair())
        self.automation = Automation.objects.get()
        self.route = f"automations/{self.automation.pk}/"
        self.api.ok("PATCH", self.route, self.model.criteria.settings | {"policy": self.model.policy})
        self.model.judge()

    def act(self):
        weights = {
            **{self.run_both: 6, self.report_one_side: 3, self.report_again: 6, self.resend: 1, self.be_refused: 1},
            **{self.import_file: 3, self.correct: 3, self.withdraw: 2, self.toggle_rule: 2, self.decide: 5},
            **{self.configure: 3, self.restart: 0.4, self.deploy: 1, self.wait: 2, self.toggle_waiver: 3},
        }
        [action] = self.random.choices(list(weights), list(weights.values()))
        self.pass_time(SECOND)
        print(action.__name__, action())  # the story so far, should the test fail
        self.finish_jobs()
        self.model.judge()

    def pass_time(self, span):
        self.model.now += span
        judge_overdue()
        self.model.judge()

    def some_time(self):
        age = self.random.choice([0, 0, 0, 5 * MINUTE, 40 * MINUTE, 3 * HOUR, DAY - MINUTE, 2 * DAY, 20 * DAY, -HOUR])
        return {"observed_at": format_time(from_ns(self.model.now - age))}

    def some_value(self, name):
        choice = self.random.choice
        if name == "workflow_version":
            return choice(["", "1", "2"])
        if name != "steps":
            return choice(VALUES[name])
        results = ["ok", "ok", "ok", "failed", "blocked", "skipped"]
        return [
            step(choice(["load", "send"]), choice(results), item=choice(["", "", "eu"]), duration_ms=choice([None, 40]))
            for _ in range(self.random.randrange(4))
        ]

    def some_report(self):
        return {
            "run": run_ref(f"run-{self.random.randrange(self.run_count)}"),
            "side": self.random.choice(SIDES),
            "workflow_version": self.label,
            **{name: self.some_value(name) for name in (*VALUES, "steps")},
            **self.some_time(),
        }

    def varied(self, body, chance):
        names = (*VALUES, "steps", "workflow_version")
        return body | {name: self.some_value(name) for name in names if self.random.random() < chance}

    def pair(self):
        current = self.some_report() | {"side": "current"}
        later = self.some_time() if self.random.random() < 0.4 else {}
        return [current, self.varied(current, 0.12) | {"side": "shadow"} | later]

    def revised(self):
        """Something that was sent, a little changed: at its own time, which is a tie, or at another."""
        body = self.varied(self.random.choice(self.sent[-8:]), 0.2)
        return body | self.some_time() if self.random.random() < 0.5 or "observed_at" not in body else body

    def post(self, bodies):
        self.sent += bodies
        self.api.send([as_sent(body) for body in bodies])
        self.model.post([as_sent(body) for body in bodies])
        return bodies

    def run_both(self):
        return self.post(self.pair())

    def report_one_side(self):
        body = self.some_report()
        return self.post([undated(body) if self.random.random() < 0.3 else body])

    def report_again(self):
        return self.post([self.revised()])

    def resend(self):
        return self.post([self.random.choice(self.sent)])

    def be_refused(self):
        body = self.some_report()
        assert self.api.post("observations/", as_sent(body) | {"attempt_count": -1}).status_code == 400
        self.model.refuse(body["run"]["run_id"], body["side"])
        return body

    def import_file(self):
        bodies = self.pair() + self.pair()
        if self.random.random() < 0.2:  # one file, as both sides
            return self.load([[body | {"side": side} for body in bodies[::2]] for side in SIDES])
        return self.load([[undated(body) for body in bodies] if self.random.random() < 0.3 else bodies])

    def correct(self):
        bodies = [self.revised() for _ in range(2)]
        return self.load([[undated(body) if self.random.random() < 0.15 else body for body in bodies]])

    def load(self, readings):
        """Imports one file, which may be read more than once."""
        number = self.api.ok("POST", "imports/")["id"]
        file = {"file": f"{number:016x}", "first_row": 0}
        rows = [(as_sent(body), (number, n)) for bodies in readings for n, body in enumerate(bodies)]
        bodies = [body for bodies in readings for body in bodies]
        if len(readings) == 1:
            self.api.send(file | {"rows": [as_sent(body) for body in bodies]}, f"imports/{number}/rows/")
            self.model.import_rows(number, rows)
        else:
            for count, reading in enumerate(readings, 1):
                self.api.send(file | {"rows": [as_sent(body) for body in reading]}, f"imports/{number}/rows/")
                self.model.import_rows(number, rows[: count * len(reading)])
                self.model.judge()
        if self.random.random() < 0.2:
            self.model.judge()
            refused = {key: self.some_report()[key] for key in ("run", "side")} | {"refused": "url"}
            self.api.ok("POST", f"imports/{number}/rows/", file | {"first_row": 9, "rows": [refused]})
            self.model.refuse(refused["run"]["run_id"], refused["side"], number)
        self.sent += bodies
        self.imports.append(number)
        return number, bodies

    def withdraw(self):
        if not self.imports:
            return None
        number = self.imports.pop(self.random.randrange(len(self.imports)))
        self.api.ok("DELETE", f"imports/{number}/", WHY)
        self.model.withdraw(number)
        return number

    def toggle_rule(self):
        rules, rule = self.model.criteria.rules, self.random.choice(RULES)
        if rules and (rule in rules.values() or self.random.random() < 0.4):
            rule_id = self.random.choice(list(rules))
            self.api.ok("DELETE", f"rules/{rule_id}/")
            return "deleted", rules.pop(rule_id)
        rules[self.api.ok("POST", "rules/", rule | WHY | {"project_id": "shop"})["id"]] = rule
        return "added", rule

    def decide(self):
        decided = []
        for divergence in self.automation.divergences.filter(count__gt=0, state="open").order_by("pk"):
            if action := self.random.choice(["accept", "accept", "fix", "fix", None]):
                self.api.ok("POST", f"divergences/{divergence.pk}/{action}/", WHY)
                getattr(self.model, action)(as_a_set(divergence.cause))
                decided.append((action, divergence.cause))
        return decided

    def toggle_waiver(self):
        if not (missing := [run for run in self.model.runs.values() if run.verdict.startswith("missing")]):
            return None
        run = self.random.choice(missing)
        route = f"runs/{self.automation.runs.get(ref=run.ref).pk}/waive/"
        if self.model.waivers.pop(run.ref, None):
            self.api.ok("DELETE", route)
        else:
            self.api.ok("POST", route, WHY)
            self.model.waivers[run.ref] = self.automation.waivers.latest("pk").pk
        return run.ref

    def configure(self):
        settings, policy = (
            {name: self.random.choice(choices) for name, choices in group.items() if self.random.random() < 0.3}
            for group in (SETTINGS, POLICY)
        )
        self.api.ok("PATCH", self.route, settings | {"policy": policy})
        self.model.criteria.settings |= settings
        self.model.policy |= policy
        return settings, policy

    def restart(self):
        self.api.ok("POST", f"{self.route}restart-evidence/", WHY)
        self.model.restarted = self.model.now

    def deploy(self):
        self.label = self.some_value("workflow_version")
        return self.label

    def wait(self):
        self.pass_time(span := self.random.choice([10 * MINUTE, 10 * MINUTE, HOUR, 5 * HOUR, DAY]))
        return span


def undated(body):
    return {key: value for key, value in body.items() if key != "observed_at"}


def as_sent(body):
    sent = body | {"run": body["run"] | {"trace_id": body["trace_id"]}}
    del sent["trace_id"]
    return sent


def assert_as_modelled(team):
    api, model = team.api, team.model
    runs = team.automation.runs.values_list("ref", "verdict", "time_ns", "anomaly_kinds")
    assert {ref: (verdict, time_ns, set(kinds.split())) for ref, verdict, time_ns, kinds in runs} == {
        ref: (run.verdict, run.time, run.anomalies) for ref, run in model.runs.items()
    }
    assert stored_counts(team.automation) == expected_counts(model)
    divergences = team.automation.divergences.filter(count__gt=0)
    assert {as_a_set(divergence.cause): divergence.state for divergence in divergences} == model.divergences()

    evidence, readiness = Evidence(model), api.get(f"{team.route}readiness/")
    assert {name: readiness[name] for name in evidence.figures()} == evidence.figures()
    assert {check["name"]: check["state"] for check in readiness["checks"]} == evidence.checks()
    assert (readiness["verdict"] == "ready") == (set(evidence.checks().values()) == {"pass"})
    figure, behind = team.random.choice(list(evidence.runs_behind().items()))
    listed = api.rows("runs/", project_id="shop", automation_id="billing", evidence=figure)
    assert sorted(row["run_id"] for row in listed) == sorted(run.ref for run in behind), figure

    rows = api.get(f"{team.route}segments/")["results"]
    counts = ("compared", "mismatches", "missing_shadow")
    assert (
        +Counter({(row["key"], row["value"], name): row[name] for row in rows for name in counts})
        == evidence.segments()
    )

    figures = ("pairs", "current_failed", "shadow_failed", "only_current", "only_shadow", "left_out")
    rates = {(row["step_id"], name): row[name] for row in api.get(f"{team.route}rates/")["results"] for name in figures}
    assert +Counter(rates) == {key: len(refs) for key, refs in runs_behind_rates(model, evidence.label).items()}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_runs_counts_and_readiness_equal_the_model_after_every_step(api, finish_jobs, monkeypatch, seed):
    team = Team(api, finish_jobs, seed)
    monkeypatch.setattr(time, "time_ns", lambda: team.model.now)
    monkeypatch.setattr(Import._meta.get_field("created_ns"), "get_default", time.time_ns)
    team.begin()
    for _ in range(STEPS):
        team.act()
        assert_as_modelled(team)
