import gzip
import json
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pilot.core.backoff import Backoff
from pilot.durable import HttpAdapter, PortError
from pilot.durable.adapters import http
from tests.durable.fakes import MARKER, run_ref

SNAPSHOT = json.dumps({"run": run_ref("a/b?c%").model_dump(), "status": "completed", "evidence_refs": None}).encode()


@pytest.fixture
def server(monkeypatch):
    """Gives `server.answers` in turn, the last one for ever. An answer is (status, body, headers, pause a byte)."""
    monkeypatch.setattr(http, "_BACKOFF", Backoff(0.001, 0.001))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            served.requests.append((self.path, self.headers["Authorization"], json.loads(body)))
            answer = served.answers[min(len(served.requests), len(served.answers)) - 1]
            status, content, headers, pause = (*answer, *({}, 0)[len(answer) - 2 :])
            with suppress(OSError):
                self.send_response(status, MARKER)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                for piece in [bytes([byte]) for byte in content] if pause else [content]:
                    time.sleep(pause)
                    self.wfile.write(piece)

        def log_message(self, *_):
            pass

    served = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    served.requests, served.url = [], f"http://127.0.0.1:{served.server_port}/ports"
    threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


def load(server, *answers, **options):
    server.answers = answers
    return HttpAdapter(server.url, "the-token", **options).load_run_snapshot(run_ref("a/b?c%"))


def test_refs_travel_in_the_body_and_the_token_in_a_header(server):
    assert load(server, (200, SNAPSHOT)).status == "completed"
    assert server.requests == [
        ("/ports/load_run_snapshot", "Bearer the-token", {"ref": run_ref("a/b?c%").model_dump()})
    ]


def test_a_busy_system_is_asked_again(server):
    assert load(server, (503, b""), (429, b""), (200, SNAPSHOT)).status == "completed"


@pytest.mark.parametrize(
    ("answer", "fault", "requests"),
    [
        ((503, MARKER.encode()), "unavailable", 3),
        ((500, MARKER.encode()), "raised", 1),
        ((501, b""), "not_offered", 1),
        ((401, b""), "unauthorized", 1),
        ((404, b""), "not_found", 1),
        ((409, b""), "refused", 1),
        ((307, b"", {"Location": "/elsewhere"}), "redirected", 1),
        ((200, b" " * 2000 + SNAPSHOT), "too_large", 1),
        ((200, gzip.compress(SNAPSHOT), {"Content-Encoding": "gzip"}), "bad_answer", 1),
        ((200, f"<html>{MARKER}".encode()), "bad_answer", 1),
        ((200, b"[]"), "bad_answer", 1),
    ],
)
def test_a_bad_answer_becomes_a_code_after_a_bounded_number_of_tries(server, caplog, answer, fault, requests):
    caplog.set_level("DEBUG")
    with pytest.raises(PortError) as raised:
        load(server, answer, max_answer_bytes=1000)
    assert (str(raised.value), len(server.requests), raised.value.__context__) == (fault, requests, None)
    assert MARKER not in caplog.text
    assert "127.0.0.1" not in caplog.text


@pytest.mark.parametrize("pause", [0.02, 0.5], ids=["dripping", "silent"])
def test_a_slow_answer_times_out(server, pause):
    with pytest.raises(PortError, match="timeout"):
        load(server, (200, SNAPSHOT, {}, pause), timeout_seconds=0.1, retries=0)


def test_a_system_that_is_down_is_unavailable():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        adapter = HttpAdapter(f"http://127.0.0.1:{not_listening.getsockname()[1]}", retries=0)
        with pytest.raises(PortError, match="unavailable"):
            adapter.activate_work_plan("plan")


def test_the_intake_is_not_put_in_a_body_that_a_system_may_read_strictly(server):
    server.answers = [(200, b'{"ready": true}')]
    HttpAdapter(server.url).observe_git_ops("release", "shop", "jira:OPS-1")
    assert server.requests[0][2] == {"chain_ref": "release"}
