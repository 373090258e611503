"""Calls the API as a client would: in this process through Django's test client, or over HTTP on a real server."""

import json
from urllib.parse import urlencode

from django.test import Client, TestCase

from pilot.access.schemas import NewToken
from pilot.access.services.tokens import create_token
from pilot.core.actor import LOCAL


class ApiCalls:
    """Each call answers an object with `status_code`, `headers` and `json()`. A role's token belongs to `ROLE-bot`."""

    def call(self, method, route, body=None, *, role="approver", token=None, content_type="application/json"):
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        token = self.token(role) if token is None else token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        address = route if route.startswith(("http", "/")) else f"/api/v1/{route}"
        return self._request(method, address, content or b"", content_type, headers)

    def ok(self, method, route, body=None, **how):
        """The JSON of an answer that must succeed."""
        answer = self.call(method, route, body, **how)
        assert 200 <= answer.status_code < 300, (answer.status_code, answer.content[:500])
        return answer.json() if answer.content else None

    def get(self, route, **how):
        return self.ok("GET", route, **how)

    def post(self, route, body=None, **how):
        return self.call("POST", route, body, **how)

    def send(self, records, route="observations/", **how):
        """Posts reports that must all be taken."""
        answer = self.ok("POST", route, records, **how)
        assert answer["errors"] == []
        return answer

    def rows(self, route, **filters):
        address, rows = f"{route}?{urlencode(filters, doseq=True)}", []
        while address:
            page = self.get(address)
            address, rows = page["next"], rows + page["results"]
        return rows

    def one(self, route, **filters):
        """The detail of the only row that matches."""
        [row] = self.rows(route, **filters)
        return self.get(f"{route}{row['id']}/")

    def run(self, run_id="run-1", **filters):
        return self.one("runs/", run_id=run_id, **filters)

    def configure(self, patch, **filters):
        """Patches the only automation that matches."""
        return self.ok("PATCH", f"automations/{self.one('automations/', **filters)['id']}/", patch)


class CommittingClient(Client):
    """Runs on-commit callbacks, such as inline jobs, although the test's own transaction never commits."""

    def request(self, **request):
        with TestCase.captureOnCommitCallbacks(execute=True):
            return super().request(**request)


class LocalApi(ApiCalls):
    def __init__(self):
        self._client = CommittingClient()
        self._tokens = {}

    def token(self, role, *projects, owner=None):
        key = (role, projects, owner)
        if key not in self._tokens:
            self._tokens[key] = create_token(
                LOCAL, NewToken(owner=owner or f"{role}-bot", role=role, projects=projects)
            )
        return self._tokens[key]

    def _request(self, method, address, content, content_type, headers):
        return self._client.generic(method, address, content, content_type, headers=headers)
