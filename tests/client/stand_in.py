"""A loopback server that stands where pilot would, and misbehaves on request."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = "hang"


class StandIn(ThreadingHTTPServer):
    """`script` holds the next answers, as (status, body[, headers]) or HANG. After it, everything is accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        self.stored = []
        self.was_called = threading.Event()
        self.released = threading.Event()

    def records(self, route="observations"):
        return [record for path, record in self.stored if path == f"/api/v1/{route}/"]

    def handle_error(self, request, client_address):
        """A client that gave up is part of these tests."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append((self.path, self.headers, body))
        server.was_called.set()
        answer = server.script.pop(0) if server.script else None
        if answer == HANG:
            server.released.wait(60)
            return
        if answer is None and self.path.endswith("/imports/"):
            answer = 201, {"id": 7}
        elif answer is None and self.path.endswith("/rows/"):
            rows = json.loads(body)["rows"]
            server.stored += [(self.path, row) for row in rows]
            errors = [
                {"index": index, "field": None, "rule": row["refused"], "message": "was refused as it was read"}
                for index, row in enumerate(rows)
                if "refused" in row
            ]
            answer = 200, {"accepted": len(rows) - len(errors), "duplicates": 0, "errors": errors}
        elif answer is None:
            records = [json.loads(line) for line in body.splitlines()]
            server.stored += [(self.path, record) for record in records]
            answer = 200, {"accepted": len(records), "duplicates": 0, "errors": []}
        status, content, *headers = answer
        data = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **dict(*headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        """Keeps the tests' output clean."""


@contextmanager
def standing_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()


@contextmanager
def nobody_listening():
    """The address of a port that is held, so that it is ours, but that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
