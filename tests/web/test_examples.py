"""The bodies that the API's page fills in."""

import json

from django.db import transaction

from pilot.web.examples import PROJECT
from tests.whole.world import World


def examples(api):
    for path, operations in json.loads(api.call("GET", "schema/").content)["paths"].items():
        for method, operation in operations.items():
            for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
                body = content["example"]
                yield method.upper(), path, media_type, body.encode() if isinstance(body, str) else body


def test_the_examples_work_from_the_top_down_and_keep_to_their_project(api):
    for method, path, media_type, body in examples(api):
        if "{id}" not in path:
            answer = api.ok(method, path, body, content_type=media_type)
            assert not answer.get("errors"), path
    assert [row["project_id"] for row in api.rows("projects/")] == [PROJECT]


def test_an_example_works_on_any_id_and_a_patch_changes_nothing(api):
    world = World(api, "shop")
    api.configure({"grace_seconds": 77, "status_map": {"OK": "completed"}}, **world.about)
    for method, path, media_type, body in examples(api):
        if "{id}" not in path:
            continue
        noun = path.split("/")[3]
        address = path.replace("{id}", str(world.ids[noun][-1 if noun == "imports" else 0]))
        role = "operator" if noun == "imports" or path.endswith("{id}/withdraw/") else "approver"  # whoever began it
        with transaction.atomic():
            before = api.get(address) if method == "PATCH" else None
            answer = api.call(method, address, body, role=role, content_type=media_type)
            assert answer.status_code < 300 or answer.status_code == 409, (path, answer.content)
            assert before is None or api.get(address) == before
            transaction.set_rollback(True)


def test_the_page_fills_in_the_examples(server, visitor):
    page = visitor.open(server)
    page.goto("/api/v1/docs/")
    for name, expected in (("automations_partial_update", {}), ("intakes_create", {"project_id": PROJECT})):
        operation = page.locator(f".opblock[id$='-{name}']")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        body = json.loads(operation.locator("textarea").input_value())
        assert body.items() >= expected.items() and bool(body) == bool(expected)
