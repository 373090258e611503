"""Serves the routes, and does the service's own timed work."""

import hmac
import json
import sqlite3
import sys
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

from . import chains, runs
from .routes import ROUTES
from .store import Json, ServiceError, Store

_MAX_BODY_BYTES = 2**20
# With two of the routes, pilot says in headers which intake it means.
_SUBJECT = {"project_id": "Pilot-Project-Id", "input_ref": "Pilot-Input-Ref"}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def post(url: str, token: str, body: Any) -> Json:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    with _DIRECT.open(urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=10) as answer:
        parsed: Json = json.load(answer)
    return parsed


def make_server(store: Store, port: int, token: str) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            try:
                status, answer = 200, self._answer()
            except ServiceError as error:
                status, answer = error.status, {"error": str(error)}
            except (ValueError, TypeError, KeyError, AttributeError, sqlite3.ProgrammingError):
                status, answer = 400, {"error": "the body must be a JSON object of the route's arguments"}
            body = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def _answer(self) -> Json:
            length = int(self.headers.get("Content-Length", 0))
            if not 0 <= length <= _MAX_BODY_BYTES:
                raise ServiceError(413, "too large")
            body = self.rfile.read(length)
            given = self.headers.get("Authorization", "")
            if token and not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
                raise ServiceError(401, "wrong token")
            if (route := ROUTES.get(self.path.strip("/"))) is None:
                raise ServiceError(501, "no such route")
            subject = {key: unquote(self.headers[name]) for key, name in _SUBJECT.items() if name in self.headers}
            with store.transaction() as db:
                return route(db, **subject | json.loads(body or "{}"))

        def log_message(self, format: str, *args: Any) -> None:
            """Runners poll all the time, which would drown the terminal."""

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


def keep_house(store: Store) -> None:
    with store.transaction() as db:
        runs.expire_leases(db)
        chains.advance_chains(db)


def send_reports(store: Store, pilot_url: str, token: str) -> None:
    """What pilot does not take now is sent on a later call. pilot drops duplicates."""
    for route in ("events", "observations"):
        with store.transaction() as db:
            rows = db.execute("SELECT * FROM reports WHERE route = ? AND NOT sent LIMIT 500", (route,)).fetchall()
        if not rows:
            continue
        try:
            post(f"{pilot_url.rstrip('/')}/api/v1/{route}/", token, [json.loads(row["record"]) for row in rows])
        except OSError as error:
            print(f"job service: pilot did not take the {route}: {error}", file=sys.stderr)
            if getattr(error, "code", None) != 400:  # 400: pilot refused each record, and would do so again
                return
        with store.transaction() as db:
            db.executemany("UPDATE reports SET sent = 1 WHERE id = ?", [(row["id"],) for row in rows])
