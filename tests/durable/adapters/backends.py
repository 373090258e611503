"""For the contract suite: each adapter, with a way to put things into the system behind it."""

import json

from pilot.core.records import SafeWorkflowStageRef, SafeWorkTaskRef
from pilot.durable.adapters.connections import Connection, connect
from pilot.durable.adapters.posted import PostedAdapter
from pilot.durable.options import ConnectionOptions
from pilot.runs.models import StoredComparison, StoredEvent
from tests.durable.support import ROOT, TOKEN
from tests.support.reports import observed, step
from tests.support.site import wait_for


class ServiceOverHttp:
    def __init__(self, request, project):
        self.jobs, self.project = request.getfixturevalue("jobs"), project
        self.connection = connect(ConnectionOptions(**self.settings(request), sandbox=True))
        request.addfinalizer(self.connection.adapter.close)

    def settings(self, request):
        return {"url": self.jobs.url, "token": TOKEN}

    def finish_run(self, ref, status):
        named = ref.model_dump()
        self.jobs.call("submit_run", ref=named, script="fail" if status == "failed" else "succeed")
        wait_for(lambda: self.jobs.call("load_run_snapshot", ref=named)["status"] == status)

    def finish_stage(self):
        stage = {"stage_ref": "patch", "workflow_ref": "hotfix-patch"}
        names = {"project_id": self.project, "chain_ref": "hotfix", "input_ref": "jira:AB-1"}
        compiled = self.jobs.call("compile_stage", **names, stage=stage, carried_task_ids=[])
        plan = {"plan_id": compiled["plan_id"]}
        self.jobs.call("release_compiled_tasks", **plan)
        self.jobs.call("activate_work_plan", **plan)
        wait_for(lambda: self.jobs.call("observe_stage_plan_status", **plan)["status"] == "done")
        return (
            SafeWorkTaskRef(project_id=self.project, **plan, task_id=compiled["task_ids"][0]),
            SafeWorkflowStageRef(project_id=self.project, chain_run_id="jira:AB-1", **stage),
        )

    def finish_chain(self, chain_ref, input_ref):
        names = {"project_id": self.project, "chain_ref": chain_ref}
        self.jobs.call("start_chain", **names, input_ref=input_ref)
        wait_for(lambda: self.jobs.call("load_current_chain_run", **names)["fields"]["status"] == "completed")

    def comparisons(self):
        rows = self.jobs.rows("SELECT fields FROM comparisons WHERE instr(run, ?)", self.project)
        return [json.loads(fields) for (fields,) in rows]

    def count_events(self):
        return sum(event["run"]["project_id"] == self.project for event in self.jobs.call("list_reports")["events"])


class ServiceByClass(ServiceOverHttp):
    def settings(self, request):
        request.getfixturevalue("monkeypatch").syspath_prepend(ROOT / "examples")
        return {"adapter": "job_service.adapter.JobServiceAdapter", "options": {"db": str(self.jobs.db)}}


class PostedData:
    def __init__(self, request, project):
        self.api, self.project = request.getfixturevalue("api"), project
        self.connection = Connection(PostedAdapter())

    def finish_run(self, ref, status):
        self.api.send(observed("current", ref.run_id, self.project, ref.automation_id, status=status, attempt_count=1))

    def finish_stage(self):
        self.finish_chain("hotfix", "jira:AB-1")
        self.api.send(observed("current", "task-1", self.project, "plan-1", evidence_refs=["artifact:task-1"]))
        return (
            SafeWorkTaskRef(project_id=self.project, plan_id="plan-1", task_id="task-1"),
            SafeWorkflowStageRef(
                project_id=self.project, chain_run_id="jira:AB-1", stage_ref="patch", workflow_ref="w"
            ),
        )

    def finish_chain(self, chain_ref, input_ref):
        steps = [step("patch"), step("review")]
        self.api.send(observed("current", input_ref, self.project, f"chain:{chain_ref}", steps=steps))

    def comparisons(self):
        return [stored.document["fields"] for stored in StoredComparison.objects.all()]

    def count_events(self):
        return StoredEvent.objects.count()
