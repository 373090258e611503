"""One of everything in a project, with a chosen text in every ref, StepId, summary and reason."""

import json

from tests.support.reports import ago, both, passed, run_ref, step

_NOUNS = (
    *("projects", "automations", "runs", "intakes", "workflows"),
    *("versions", "rules", "divergences", "executions", "imports", "sources", "audit"),
)


class World:
    """`ids` maps a route's noun to its objects. The first of each is the one that can still be acted on."""

    def __init__(self, api, text, length=0):
        self._api, self._text, self._length = api, text, length
        self.project, self.automation, self.reason = self.ref("project"), self.ref("automation"), self.words("reason")
        self.about = {"project_id": self.project, "automation_id": self.automation}
        self.run = run_ref(self.ref("mismatch"), self.project, self.automation)
        self.ids = {}
        self._fill()

    def ref(self, name):
        return f"{self._text}-{name}".ljust(self._length, "w")

    def words(self, name):
        return f"{self.ref(name)} and more"

    def definition(self, label, *steps, **keys):
        ids = [self.ref(name) for name in steps]
        listed = [{"id": each, "title": self.ref("title"), "depends_on": ids[:n][-1:]} for n, each in enumerate(ids)]
        return json.dumps({"workflow": self.ref("workflow"), "version": self.ref(label), "steps": listed, **keys})

    def observations(self, name, automation=None, **shadow):
        refs = {f"{kind}_refs": [self.ref(kind)] for kind in ("verifier_result", "review_result", "evidence")}
        detail = {"activity": self.ref("activity"), "safe_summary": self.words("step"), "refs": [self.ref("output")]}
        sides = both(
            self.ref(name),
            shadow,
            project=self.project,
            automation=automation or self.automation,
            workflow=self.ref("workflow"),
            workflow_version=self.ref("v2"),
            input_ref="jira:OPS-1",
            safe_summary=self.words("summary"),
            attempt_count=1,
            claim_id=self.ref("claim"),
            runner_id=self.ref("runner"),
            duration_ms=1200,
            steps=[step(self.ref(each), duration_ms=40, **detail) for each in ("first", "second")],
            fields={self.ref("key"): self.words("value")},
            **refs,
        )
        return [
            side | {"run": side["run"] | {"task_id": self.ref("task"), "trace_id": self.ref("trace")}} for side in sides
        ]

    def event(self, boundary="reported"):
        details = {"status": "completed", "safe_summary": self.words("event"), "evidence_refs": [self.ref("evidence")]}
        named = {"claim_id": self.ref("claim"), "runner_id": self.ref("runner"), "observed_at": ago(hours=2)}
        return passed(boundary, self.run["run_id"], self.project, self.automation, **details, **named)

    def rows(self, name):
        """The body that adds both sides of a run to an import."""
        return {"file": "0123456789abcdef", "first_row": 0, "rows": self.observations(name)}

    @property
    def turn(self):
        named = {"project_id": self.project, "name": self.ref("source"), "side": "shadow", "engine": "airflow"}
        return named | {"settings": "0" * 16, "reader": "0" * 16, "every_seconds": 15}

    def page_read(self, revision):
        return {"revision": revision, "automations": [self.ref("pulled")], "rejection": self.words("rejection")}

    def _post(self, route, body, role="operator"):
        return self._api.ok("POST", route, body, role=role)

    def _fill(self):
        api, project, done = self._api, {"project_id": self.project}, self.ref("cut-over")
        for source in (
            self.definition("v1", "first"),
            self.definition("v2", "first", "second"),
            self.definition("v3", "third", rewrite=True),
        ):
            self._post("versions/", project | {"filename": "w.json", "source": source})
        intake = {"kind": "jira_issue_key", "ticket_key": "OPS-1", "context_refs": [self.ref("context")]}
        self._post("intakes/", project | intake)
        failed = [step(self.ref("first"), "failed")]
        api.send(
            self.observations("match")
            + self.observations("match", done)
            + self.observations("excused", fields={self.ref("key"): self.words("noise")})
            + self.observations("mismatch", status=self.ref("status"), steps=failed)
        )
        api.send([self.event("claimed"), self.event()], "events/")
        api.send({"run": self.run, "fields": {self.ref("key"): self.words("shown")}}, "shadow-comparisons/")
        pairs = [[self.words("value"), self.words("noise")]]
        rule = {"kind": "equivalent", "field": "fields", "key": self.ref("key"), "pairs": pairs, "reason": self.reason}
        self._post("rules/", project | rule, "approver")
        self._post("executions/", {"kind": "run_shadow", **self.run})

        turn = self._post("sources/turns/", self.turn)
        self._post(f"sources/{turn['id']}/pages/", self.page_read(turn["revision"]))

        imports = [self._post("imports/", None)["id"] for _ in range(2)]
        for pk, name in zip(imports, ("withdrawn", "imported"), strict=True):
            assert self._post(f"imports/{pk}/rows/", self.rows(name))["accepted"] == 2
        api.ok("DELETE", f"imports/{imports[0]}/", {"reason": self.reason})

        decisions = []
        for automation in (self.automation, done):
            about = project | {"automation_id": automation}
            checks = api.get(f"automations/{api.one('automations/', **about)['id']}/readiness/")["checks"]
            override = [check["name"] for check in checks]
            proposal = about | {"action": "cut_over", "reason": self.reason, "override": override}
            decisions.append(self._post("decisions/", proposal)["id"])
        self._post(f"decisions/{decisions[1]}/approve/", {"reason": self.reason}, "approver")

        self.cut_over = project | {"automation_id": done}
        for noun in _NOUNS:
            self.ids[noun] = [row["id"] for row in api.rows(f"{noun}/", **project)]
        self.ids |= {"decisions": decisions, "audit": self.ids["audit"][:1]}
