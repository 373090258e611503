import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest

from pilot.outgoing.calls import exchange
from pilot.outgoing.clients import http_client
from pilot.outgoing.faults import NoAnswerError, safe_errors

HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: 40\r\n\r\n"
BODY = b"x" * 40


@contextmanager
def serving(at_once, dripped=b"", tls=None):
    """Answers one request. Each dripped byte comes well within the time limit, and all of them do not."""
    over = threading.Event()

    def answer():
        with (
            suppress(OSError),
            listener.accept()[0] as plain,
            tls.wrap_socket(plain, server_side=True) if tls else plain as peer,
        ):
            peer.recv(2**16)
            peer.sendall(at_once)
            for byte in dripped:
                over.wait(0.05)
                peer.sendall(bytes([byte]))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}/"
        over.set()


@pytest.mark.parametrize("answer", [(b"", HEAD + BODY), (HEAD, BODY)], ids=["headers", "body"])
@pytest.mark.parametrize(
    "call",
    [lambda client, url: exchange(client, "GET", url, max_bytes=100), lambda client, url: client.get(url)],
    ids=["bounded", "plain"],
)
def test_one_deadline_covers_the_whole_call(answer, call):
    with (
        serving(*answer) as url,
        http_client(timeout_seconds=0.3, direct=True) as client,
        pytest.raises(NoAnswerError, match="timeout"),
        safe_errors(),
    ):
        call(client, url)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize("direct", [True, False])
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_every_client_trusts_a_companys_certificate_once_the_system_does(tmp_path, monkeypatch, direct, variable):
    words = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out company.pem -subj /CN=company"
    )
    for command in (f"{words} -addext subjectAltName=IP:127.0.0.1", "rehash ."):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "company.pem", tmp_path / "key")
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def call():
        with serving(HEAD + BODY, tls=tls) as url, http_client(timeout_seconds=30, direct=direct) as client:
            return exchange(client, "GET", url, max_bytes=100).body

    with pytest.raises(NoAnswerError, match="untrusted_certificate"):
        call()
    monkeypatch.setenv(variable, str(tmp_path / "company.pem" if variable == "SSL_CERT_FILE" else tmp_path))
    assert call() == BODY
