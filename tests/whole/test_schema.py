"""The API answers as its OpenAPI document says, to valid requests and to generated ones."""

import json
import os
import subprocess
import sys

from django.db import transaction
from jsonschema_rs import Draft202012Validator

from tests.whole.routes import readable, requests
from tests.whole.world import World

EXAMPLES = os.environ.get("PILOT_TEST_EXAMPLES", "8")  # for each operation; raise it for a deeper search
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_every_route_is_described_and_answers_a_valid_request_as_described(api):
    world = World(api, "shop")
    world.ids |= {"users": [0], "tokens": [0]}
    document = json.loads(api.call("GET", "schema/").content)
    every_read = [(route, "GET", address, None) for route, addresses in readable(world) for address in addresses]

    for route, method, address, body in [*every_read, *requests(world)]:
        if not route.is_api:
            continue
        role = "operator" if route.noun == "imports" else "admin"  # only its author adds rows
        with transaction.atomic():
            answer = api.call(method, address, body, role=role)
            transaction.set_rollback(True)
        described = document["paths"]["/" + route.pattern.replace("<int:pk>", "{id}")][method.lower()]["responses"]
        assert str(answer.status_code) in described, (method, address)
        if answer.status_code == 204:
            continue
        kind = answer.headers["Content-Type"].partition(";")[0]
        schema = described[str(answer.status_code)]["content"][kind]["schema"]
        if kind == "application/json":
            validator = Draft202012Validator(schema | {"components": document["components"]}, validate_formats=True)
            assert [error.message for error in validator.iter_errors(answer.json())] == [], (method, address)


def test_the_document_is_valid_and_made_without_a_warning(blank_site):
    done = blank_site.command("spectacular", "--validate", "--fail-on-warn", "--file", "schema.yaml")
    assert done.returncode == 0, done.stderr


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(site):
    World(site.start(), "shop")
    # Every kind of object has a first one, so generated bodies and queries get past the 404.
    (site.folder / "schemathesis.toml").write_text('[parameters]\n"path.id" = 1\n')
    words = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/v1/schema/", "--checks", CHECKS]
    words += ["--header", f"Authorization: Bearer {site.token('admin')}", "--max-redirects", "0", "--no-color"]
    words += ["--phases", "fuzzing", "--seed", "1", "--max-examples", EXAMPLES, "--no-shrink"]
    words += ["--generation-database", "none", "--suppress-health-check", "all"]
    done = subprocess.run(words, cwd=site.folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
    assert site.log.read_text().count('"method": "POST"') > 50
