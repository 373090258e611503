"""Clients that stall, leave or spell a header their own way, against one real web process."""

import http.client
import json
import socket
import time
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.reports import observed, unique
from tests.support.site import Site, wait_for

STALLED = 12  # more than there are threads


@pytest.fixture(scope="module")
def server(tmp_path_factory, seeded_site):
    site = Site(tmp_path_factory.mktemp("gateway"), seeded_site)
    site.env |= {"PILOT_CLIENT_TIMEOUT_SECONDS": "3", "PILOT_TRUSTED_PROXIES": "127.0.0.1"}
    site.env["PILOT_PROXY_USER_HEADER"] = "X-User"
    yield site.start()
    site.remove()


@pytest.fixture
def begin(server):
    """Sends the head of a request, on a connection that buffers little."""
    with ExitStack() as stack:

        def begin(method, address, **headers):
            connection = stack.enter_context(closing(http.client.HTTPConnection(urlsplit(server.url).netloc)))
            connection.sock = socket.socket()
            connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
            connection.sock.settimeout(30)
            connection.sock.connect((connection.host, connection.port))
            connection.putrequest(method, address)
            connection.putheader("Authorization", f"Bearer {server.token('operator')}")
            for name, value in headers.items():
                connection.putheader(name.replace("_", "-"), value)
            connection.endheaders()
            return connection

        yield begin


def test_posts_that_stall_hold_no_thread_and_get_408(server, begin):
    posts = [begin("POST", "/api/v1/observations/", Content_Length=1000) for _ in range(STALLED)]
    for post in posts:
        post.send(b"[")
    assert server.get("/healthz")["database"] == "ok"
    assert '"status": 408' not in server.log.read_text()
    for post in posts:
        answer = post.getresponse()
        assert (answer.status, json.load(answer)["errors"][0]["rule"]) == (408, "request_timeout")
        assert answer.will_close


def test_a_trickle_runs_out_of_time_too(begin):
    post = begin("POST", "/api/v1/observations/", Content_Length=1000)
    with pytest.raises(ConnectionError):
        for _ in range(100):
            post.send(b" ")
            time.sleep(0.2)


@pytest.mark.parametrize("is_chunked", [False, True])
def test_nothing_is_stored_of_a_body_whose_sender_left(server, begin, is_chunked):
    project, answered = unique(), server.log.read_text().count('"method": "POST"')
    line = json.dumps(observed("current", project=project)).encode() + b"\n"
    framing = {"Transfer_Encoding": "chunked"} if is_chunked else {"Content_Length": 2 * len(line)}
    post = begin("POST", "/api/v1/observations/", Content_Type="application/x-ndjson", **framing)
    post.send(b"%x\r\n%s\r\n" % (len(line), line) if is_chunked else line)
    server.get("/healthz")
    post.close()
    wait_for(lambda: server.log.read_text().count('"method": "POST"') > answered)
    assert server.rows("runs/", project_id=project) == []


def test_exports_that_are_not_read_hold_no_thread_and_never_look_whole(server, begin):
    project = unique()
    sides = {side: {f"f{n}": f"{side} " * 60 + "é" for n in range(100)} for side in ("current", "shadow")}
    server.send([observed(side, f"r{n}", project, fields=sides[side]) for n in range(30) for side in sides])
    address = f"/api/v1/runs/export/?format=jsonl&project_id={project}"
    exports = [begin("GET", address).getresponse() for _ in range(STALLED)]
    assert server.get("/healthz")["database"] == "ok"
    wait_for(lambda: server.log.read_text().count("a client stopped reading") == STALLED)
    for export in exports:
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            export.read()
    assert server.call("GET", address).text.count("\n") == 30


def test_a_header_with_an_underscore_never_stands_in_for_the_proxys(server):
    with httpx.Client(base_url=server.url, trust_env=False) as browser:
        assert browser.get("/users/", headers={"X-User": "admin"}).status_code == 200
        assert browser.get("/users/", headers={"X_User": "admin"}).status_code == 302
        assert browser.get("/users/", headers={"X-User": "viewer", "X_User": "admin"}).status_code == 403
        browser.get("/login/")
        form = {"username": "nobody", "password": "\0", "csrfmiddlewaretoken": browser.cookies["pilot_csrf"]}
        headers = [{"X-Forwarded-For": "192.0.2.7", "X_Forwarded_For": f"198.51.100.{n}"} for n in range(6)]
        assert [browser.post("/login/", data=form, headers=each).status_code for each in headers][-2:] == [400, 429]
