"""The bodies that the API's page fills in. Each works as it stands, and names nothing but a project of its own."""

import json
from typing import Any

from pilot.core.facts import CheckName

PROJECT = "api-example"

_AUTOMATION = {"project_id": PROJECT, "automation_id": "billing"}
_RUN = {**_AUTOMATION, "run_id": "INV-1"}
_REASON = {"reason": "Tried from the API page"}
_RESULT = {"run": _RUN, "status": "completed", "steps": [{"step_id": "charge", "status": "ok"}]}
_RULE = {**_AUTOMATION, "kind": "ignore", "field": "fields", "key": "host", **_REASON}
_DEFINITION = {"workflow": "billing", "version": "1", "steps": [{"id": "charge"}]}
_CONFIG = {"source": f'[projects.{PROJECT}.automations.payouts]\nowner = "team-billing"\n'}
_RENAME = {"from": "old-step-id", "to": "new-step-id", **_REASON}
_TURN = {"project_id": PROJECT, "name": "old", "side": "current", "engine": "airflow"}
_TURN |= {"settings": "0123456789abcdef", "reader": "0123456789abcdef"}
_ROWS = {
    "file": "0123456789abcdef",
    "first_row": 0,
    "rows": [{"side": "current", **_RESULT, "run": {**_RUN, "run_id": "INV-2"}}],
}
_SPAN = {
    "traceId": "0123456789abcdef0123456789abcdef",
    "spanId": "0123456789abcdef",
    "name": "billing",
    "endTimeUnixNano": "1767225600000000000",
    "attributes": [
        {"key": f"pilot.{name}", "value": {"stringValue": value}}
        for name, value in {"project_id": PROJECT, "side": "current", "run_id": "INV-3"}.items()
    ],
}

# In the order of the page: the first ones make the run that later ones name.
_BODIES: dict[str, Any] = {
    "observations/": [
        {"side": "current", **_RESULT, "fields": {"total": 120}},
        {"side": "shadow", **_RESULT, "fields": {"total": 125}},
    ],
    "events/": [{"boundary": "runner_reported", "run": _RUN, "status": "completed"}],
    "shadow-comparisons/": [{"run": _RUN, "fields": {"plan": "monthly"}}],
    "otlp/v1/traces": {"resourceSpans": [{"scopeSpans": [{"spans": [_SPAN]}]}]},
    "intakes/": {"project_id": PROJECT, "kind": "jira_issue_key", "ticket_key": "OPS-1"},
    "versions/": {"project_id": PROJECT, "filename": "billing.json", "source": json.dumps(_DEFINITION)},
    "versions/{id}/renames/": _RENAME,
    "imports/check/": _ROWS,
    "imports/{id}/rows/": _ROWS,
    "automations/": {**_AUTOMATION, "automation_id": "refunds", "owner": "team-billing"},
    "config/plan/": _CONFIG,
    "config/": _CONFIG,
    "sources/turns/": _TURN,
    "sources/{id}/pages/": {"revision": 0},
    "rules/preview/": _RULE,
    "rules/": _RULE,
    "decisions/": {**_AUTOMATION, "action": "cut_over", **_REASON, "override": [name.value for name in CheckName]},
    "executions/": {"kind": "run_shadow", **_RUN},
}


def example_body(method: str, route: str, media_type: str) -> Any:
    """A patch changes nothing until a key is added. A route that is not listed takes a reason."""
    body = {} if method == "PATCH" else _BODIES.get(route, _REASON)
    return body if media_type == "application/json" else "".join(json.dumps(record) + "\n" for record in body)


def page_order(endpoint: tuple[str, str, str, Any]) -> tuple[int, str, int]:
    path, _, method, _ = endpoint
    nouns = [route.partition("/")[0] for route in _BODIES]
    noun = path.split("/")[3]
    return nouns.index(noun) if noun in nouns else len(nouns), path, ("GET", "POST", "PATCH", "DELETE").index(method)
