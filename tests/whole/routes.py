"""Every route, as Django resolves it, and a valid request for each one that takes a body."""

import json
import re
from dataclasses import dataclass

from django.urls import URLResolver, get_resolver

from tests.support.traces import export, span

API = "api/v1/"


@dataclass(frozen=True)
class Route:
    pattern: str
    needs: dict  # method: capability; empty if the view declares none

    @property
    def is_api(self):
        return self.pattern.startswith(API)

    @property
    def noun(self):
        return found[1] if (found := re.search(r"(\w+)/<", self.pattern)) else None

    def addresses(self, ids):
        if not self.noun:
            return [f"/{self.pattern}"]
        assert ids.get(self.noun), f"give the World some {self.noun}"
        return ["/" + self.pattern.replace("<int:pk>", str(pk)) for pk in ids[self.noun]]


def routes(patterns=None, prefix=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, pattern)
        elif view := getattr(entry.callback, "cls", None):
            methods = [name for name in view.http_method_names if hasattr(view, name) and name != "options"]
            needs = {name.upper(): getattr(getattr(view, name), "needs", None) for name in methods}
            yield Route(pattern, needs if all(needs.values()) else {})
        else:
            needs = getattr(entry.callback, "needs", {})
            yield Route(pattern, {method: needed for method, needed in needs.items() if method != "HEAD"})


@dataclass(frozen=True)
class Upload:
    name: str
    content: str


def writes(world):
    """Pattern: the smallest role that may, and a body. The roles are stated here apart from the views on purpose."""
    project, reason = {"project_id": world.project}, {"reason": world.reason}
    intake = project | {"kind": "objective_text", "objective_text": "Tidy up.", "objective_title_hint": "Chores"}
    version = project | {"source": world.definition("v4", "first"), "workflow_version": "v4", "author": "operator-bot"}
    version |= {"workflow": world.ref("workflow"), "format": "native"}
    rule = {"kind": "equivalent", "field": "fields", "key": "host", **reason}
    rule_form = rule | {"scope": f"{world.project} {world.automation}", "current": "a", "shadow": "b"}
    rule |= world.about | {"pairs": [["a", "b"]]}
    settings = {"status_map": {"OK": "done"}, "success_statuses": ["completed"], "policy": {"window_days": 7}}
    settings_form = {"status_map": "OK = done", "in_flight_statuses": "running", "grace_seconds": "60"}
    config = {"source": f"[projects.{json.dumps(world.project, ensure_ascii=False)}.automations.planned]"}
    roll_back = {"action": "roll_back", **reason}
    execution = {
        "kind": "run_shadow",
        **world.run,
        "run_id": world.ref("match"),
        "connection": "posted",
        "plan_id": "p",
    }
    observation = world.observations("new")[0]
    upload = {"files": Upload("runs.json", json.dumps(observation)), "intent": "import", "project": world.project}
    upload |= dict.fromkeys(("side", "automation", "map", "set", "run_id", "timezone", "encoding", "format"), "")
    person = {"role": "viewer", "projects": world.project, "password": "a long enough password"}
    rename = {"from": world.ref("second"), "to": world.ref("third"), **reason}
    traced = span(world.automation, project_id=world.project, side="current", run_id="new", **{"fields.host": "a"})
    api = {
        "observations/": ("reporter", observation),
        "events/": ("reporter", world.event("heartbeat_started")),
        "shadow-comparisons/": ("reporter", {"run": world.run, "fields": {"host": "a"}}),
        "otlp/v1/traces": ("reporter", export([traced])),
        "intakes/": ("reporter", intake | {"context_refs": ["plan:1"]}),
        "intakes/<int:pk>/": ("operator", {"safe_summary": "Other chores", "context_refs": ["plan:2"]}),
        "imports/": ("reporter", {}),
        "imports/<int:pk>/": ("operator", reason),
        "imports/check/": ("reporter", world.rows("new")),
        "imports/<int:pk>/rows/": ("reporter", world.rows("new")),
        "sources/turns/": ("reporter", world.turn),
        "sources/<int:pk>/pages/": ("reporter", world.page_read(revision=2)),
        "sources/<int:pk>/retire/": ("approver", reason),
        "versions/": ("reporter", version | {"filename": "w.json"}),
        "versions/<int:pk>/approve/": ("approver", reason),
        "versions/<int:pk>/renames/": ("approver", rename),
        "versions/<int:pk>/decline/": ("approver", reason),
        "projects/<int:pk>/": ("approver", {"failure_categories": ["quota"], "defaults": settings}),
        "automations/": ("operator", project | {"automation_id": "planned", "owner": "team", "due": "2027-02-01"}),
        "automations/<int:pk>/": ("approver", settings),
        "config/": ("approver", config),
        "config/plan/": ("viewer", config),
        "automations/<int:pk>/restart-evidence/": ("approver", reason),
        "divergences/<int:pk>/fix/": ("operator", reason),
        "divergences/<int:pk>/accept/": ("approver", reason),
        "rules/": ("approver", rule),
        "rules/preview/": ("viewer", rule),
        "rules/<int:pk>/": ("approver", {}),
        "runs/<int:pk>/waive/": ("approver", reason),
        "decisions/": ("operator", world.cut_over | roll_back),
        "decisions/<int:pk>/approve/": ("approver", reason),
        "decisions/<int:pk>/decline/": ("approver", reason),
        "decisions/<int:pk>/withdraw/": ("operator", reason),
        "executions/": ("operator", execution),
        "executions/<int:pk>/cancel/": ("operator", {}),
        "executions/<int:pk>/retry/": ("operator", {}),
    }
    return {API + pattern: write for pattern, write in api.items()} | {
        "users/": ("admin", person | {"username": "newcomer"}),
        "users/<int:pk>/": ("admin", person | {"password": ""}),
        "users/tokens/": ("admin", {"owner": "spare-bot", "role": "viewer", "projects": world.project}),
        "users/tokens/<int:pk>/revoke/": ("admin", {}),
        "intakes/": ("reporter", intake),
        "intakes/<int:pk>/": ("operator", {"safe_summary": "Other chores", "context_refs": "plan:2"}),
        "import/": ("reporter", upload),
        "imports/<int:pk>/": ("operator", reason),
        "sources/<int:pk>/": ("approver", reason),
        "workflows/new/": ("reporter", version | {"action": "save"}),
        "workflows/versions/<int:pk>/renames/": ("approver", rename),
        "workflows/versions/<int:pk>/decide/": ("approver", reason | {"action": "approve"}),
        "projects/<int:pk>/": ("approver", settings_form | {"failure_categories": "quota"}),
        "projects/<int:pk>/policy/": ("approver", {"window_days": "7"}),
        "automations/new/": ("operator", project | {"automation_id": "added", "owner": "team", "due": "2027-02-01"}),
        "automations/<int:pk>/owner/": ("approver", {"owner": "team", "due": "2027-02-01"}),
        "automations/<int:pk>/settings/": ("approver", settings_form),
        "automations/<int:pk>/policy/": ("approver", {"window_days": "7"}),
        "automations/<int:pk>/restart-evidence/": ("approver", reason),
        "automations/<int:pk>/rates/": ("approver", {"max_failure_increase": "5", "varying": "tokens"}),
        "automations/<int:pk>/sample/": ("approver", reason | {"percent": "50"}),
        "automations/<int:pk>/waive/": ("approver", reason | {"tag": "region:eu", "preview": "1"}),
        "runs/<int:pk>/waive/": ("approver", reason | {"undo": "1"}),
        "automations/<int:pk>/step-map/": ("approver", {"shadow": "Load", "current": "load"}),
        "automations/<int:pk>/offer/": ("approver", {"patch": json.dumps({"evidence_versions": "all"})}),
        "automations/<int:pk>/decide/": ("operator", roll_back),
        "divergences/<int:pk>/fix/": ("operator", reason),
        "divergences/<int:pk>/accept/": ("approver", reason),
        "rules/new/": ("approver", rule_form),
        "rules/preview/": ("viewer", rule_form),
        "rules/<int:pk>/delete/": ("approver", {}),
        "decisions/<int:pk>/": ("operator", reason | {"outcome": "withdraw"}),
        "executions/new/": ("operator", execution),
        "executions/<int:pk>/cancel/": ("operator", {}),
        "executions/<int:pk>/retry/": ("operator", {}),
    }


def readable(world):
    """The address of everything that can be read of a world, by route."""
    older, newer = world.ids["versions"][-2:]
    queries = {"workflows/compare/": f"?version={newer}&against={older}"}
    queries[f"{API}versions/<int:pk>/diff/"] = f"?against={older}"
    for route in routes():
        if "GET" in route.needs and route.noun not in ("users", "tokens"):
            yield route, [address + queries.get(route.pattern, "") for address in route.addresses(world.ids)]


def requests(world):
    """Route, method, address and body: one valid request for each thing that a route does."""
    bodies, reads = writes(world), {route.pattern: addresses for route, addresses in readable(world)}
    for route in routes():
        for method in route.needs:
            addresses = reads.get(route.pattern) or route.addresses(world.ids)
            address = addresses[-1] if "evidence." in route.pattern else addresses[0]
            yield route, method, address, None if method == "GET" else bodies[route.pattern][1]
