"""A server on loopback that answers as a real engine once did, and a proxy that records those answers."""

import json
import os
import re
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import httpx

REPLIES = Path(__file__).parent / "replies"

_SINCE = re.compile(r'(updated_at_gte=|"after_": "|"updatedAfter": )[^&",}]+')
_QUERY = re.compile(r'"query": "query (\w+)(?:[^"\\]|\\.)*"')
_PLACES = re.compile(r'(?<![\w:/.])/(?:tmp|home|root|Users|private|var|usr|opt)/[^\s"\\\']*')
_SENT_ON = ("Authorization", "Content-Type", "Accept")


class Request:
    def __init__(self, handler):
        self.method, self.path, self.headers = handler.command, handler.path, handler.headers
        self.body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        self.json = json.loads(self.body or "null")

    @property
    def key(self):
        """What tells it from others. A listing is the same since whenever, and a query goes by its name."""
        body = _QUERY.sub(r'"query": "\1"', json.dumps(self.json)) if self.body else ""
        return _SINCE.sub(r"\1", f"{self.method} {unquote(self.path)} {body}".strip())


@contextmanager
def serving(answer):
    """Yields the address. `answer(request)` gives a status, the JSON, and perhaps headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, *headers = answer(Request(self))
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **(headers[0] if headers else {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *words):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Replies:
    """One engine's. A test may change `recorded`, and set `instead(request)` to answer some requests itself."""

    def __init__(self, name):
        self.recorded = dict(map(json.loads, (REPLIES / f"{name}.jsonl").read_text().splitlines()))
        self.instead = lambda request: None
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        return self.instead(request) or self.recorded.get(request.key) or (418, "was not recorded")

    def body(self, *parts):
        """Of the first reply whose request has all of these."""
        return next(body for key, (_, body) in self.recorded.items() if all(part in key for part in parts))

    def rows(self, route, **values):
        """Of every list that was answered there, the rows that have these values."""
        lists = [body for key, (_, body) in self.recorded.items() if route in key]
        return [row for rows in lists for row in rows if row.items() >= values.items()]


@contextmanager
def recording(name, url):
    """With PILOT_TEST_RECORD set, the address of a proxy that writes the engine's replies anew. Else the engine's."""
    if not os.environ.get("PILOT_TEST_RECORD"):
        yield url
        return
    recorded = {}

    def forward(request):
        headers = {name: request.headers[name] for name in _SENT_ON if name in request.headers}
        answer = client.request(request.method, request.path, content=request.body, headers=headers)
        body = answer.json() if answer.is_success else None
        recorded[request.key] = answer.status_code, {"access_token": "session"} if "auth/" in request.path else body
        return answer.status_code, body

    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client, serving(forward) as proxy:
        yield proxy
    text = "".join(json.dumps(pair, separators=(",", ":")) + "\n" for pair in sorted(recorded.items()))
    for host in (socket.getfqdn(), socket.gethostname()):
        text = text.replace(f'"{host}"', '"worker-1"')
    REPLIES.mkdir(exist_ok=True)
    (REPLIES / f"{name}.jsonl").write_text(_PLACES.sub("/srv/engine", text))
