"""Walks every route as each role, as nobody, and as an outsider to the project. A new route is walked too."""

import json
import re
from contextlib import contextmanager

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client

from pilot.access.models import Token, User
from pilot.core.roles import CAPABILITIES, Capability, Role, smallest_role_with
from tests.support.queries import statements
from tests.whole.routes import API, Upload, readable, requests, routes, writes
from tests.whole.world import World

# Each of these guards itself, or holds nothing of any project. Whatever else declares no need fails the first test.
UNDECLARED = {"setup/", "login/", "logout/", "account/", "healthz", "metrics", f"{API}schema/", f"{API}docs/"}
UNDECLARED |= {"account/tokens/", "account/tokens/<int:pk>/revoke/"}


@pytest.fixture
def world(api):
    world = World(api, "foreign")
    api.token("viewer", owner="spare-bot")
    world.ids["users"] = [User.objects.get(username="spare-bot").pk]
    world.ids["tokens"] = [Token.objects.get(owner__username="spare-bot").pk]
    return world


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class Caller:
    def __init__(self, client, token=None):
        self._client, self._headers = client, {"Authorization": f"Bearer {token}"} if token else {}

    def ask(self, route, method, address, body=None):
        with undone():
            if route.is_api or method != "POST":
                content = json.dumps(body) if body else ""
                answer = self._client.generic(method, address, content, "application/json", headers=self._headers)
            else:
                answer = self._client.post(address, {name: _field(value) for name, value in body.items()})
            return answer.status_code, answer.getvalue().decode()


def _field(value):
    return SimpleUploadedFile(value.name, value.content.encode()) if isinstance(value, Upload) else value


@pytest.fixture
def caller(api, signed_in):
    return lambda role, *projects: Caller(signed_in(role, *projects), api.token(role, *projects))


def test_every_route_declares_what_it_needs_and_every_write_needs_the_role_that_we_expect(world):
    assert {route.pattern for route in routes() if not route.needs} == UNDECLARED
    declared = {
        route.pattern: smallest_role_with(frozenset({needed}))
        for route in routes()
        for method, needed in route.needs.items()
        if method != "GET"
    }
    assert declared == {pattern: role for pattern, (role, _) in writes(world).items()}


def test_nobody_gets_anything_without_signing_in(world, signed_in, api):
    for route, method, address, body in requests(world):
        # A session is no token, and a token is no session.
        wrong_kind = Caller(signed_in("admin")) if route.is_api else Caller(Client(), api.token("admin"))
        for stranger in (Caller(Client()), wrong_kind):
            assert stranger.ask(route, method, address, body)[0] == (401 if route.is_api else 302), (method, address)
    answers = {pattern: Client().get(f"/{pattern}") for pattern in UNDECLARED}
    opened = {pattern for pattern, answer in answers.items() if answer.status_code == 200}
    assert opened == {"login/", "healthz", f"{API}schema/", f"{API}docs/"}
    assert not [pattern for pattern, answer in answers.items() if "foreign" in answer.text]


@pytest.mark.parametrize("role", Role)
def test_each_role_can_do_what_it_may_and_nothing_else(world, caller, role):
    user, wrong = caller(role), []
    for route, method, address, body in requests(world):
        status, text = user.ask(route, method, address, body)
        if route.needs[method] not in CAPABILITIES[role]:
            is_right = status == (302 if address == "/" else 403) and "foreign" not in text
        else:
            # A rule of the service may still say no: the execution is unfinished, or another proposed the cutover
            # or started the import.
            is_anothers = "withdraw" in f"{address}{body}" or "not_the_author" in text
            is_right = status < 400 or status == 409 or (status == 403 and is_anothers)
        if not is_right:
            wrong.append((method, address, status, text[-300:]))
    assert wrong == []


def test_an_outsider_neither_sees_nor_changes_the_project(world, api, caller):
    World(api, "own")
    outsider, wrong = caller("admin", "own-project"), []
    for route, method, address, body in requests(world):
        with statements() as queries:
            status, text = outsider.ask(route, method, address, body)
        changes = [query for query in queries if re.search("INSERT|UPDATE|DELETE", query[:30])]
        if (method, route.pattern) == ("POST", f"{API}imports/"):
            is_right, changes = status == 201, []  # an import belongs to no project until it has rows
        elif route.needs[method] is Capability.ADMIN:
            is_right = status == 403
        elif route.pattern == "workflows/compare/":
            is_right = status == 302  # to a version's page, without looking at either
        elif route.noun:
            is_right = status == 404
        elif method == "GET":
            is_right = status == 200
        else:
            takes_rows = route.pattern in ("import/", f"{API}imports/check/", f"{API}otlp/v1/traces")
            is_right = status in (400, 403, 404) or (takes_rows and "project_not_allowed" in text)
            changes = [sql for sql in changes if '"runs_import"' not in sql]  # the record of its own, empty import
        if not is_right or "foreign" in text or [sql for sql in changes if "runs_reportcount" not in sql]:
            wrong.append((method, address, status, changes[:1], text[-300:]))
    assert wrong == []


def test_an_outsider_cannot_reach_the_project_through_a_filter_or_a_second_id(world, api, caller):
    own = World(api, "own")
    outsider = caller("approver", own.project)
    ids = {
        noun.removesuffix("s"): pks[0] for noun, pks in world.ids.items() if noun in ("runs", "rules", "divergences")
    }
    queries = [f"project_id={world.project}", f"against={world.ids['versions'][0]}", "q=foreign"]
    queries += [f"{name}={pk}" for name, pk in ids.items()]
    for route, addresses in readable(own):
        for query in queries if not route.noun or route.noun == "versions" else ():
            address = f"{addresses[0]}{'&' if '?' in addresses[0] else '?'}{query}"
            _, text = outsider.ask(route, "GET", address)
            assert "foreign-" not in text.replace(world.project, ""), address  # it may see what it typed


def test_no_form_works_without_its_csrf_token(world):
    client = Client(enforce_csrf_checks=True)
    client.force_login(User.objects.create(username="admin", role="admin"))
    forms = [address for route, method, address, _ in requests(world) if method == "POST" and not route.is_api]
    for address in [*forms, "/login/", "/logout/", "/account/", "/account/tokens/", "/account/tokens/1/revoke/"]:
        assert "form has expired" in client.post(address).text, address
