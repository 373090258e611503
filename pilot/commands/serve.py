"""`pilot serve`: the web server and one worker."""

import argparse
import errno
import logging.config
import os
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from ipaddress import ip_address

from pilot.core.errors import RefusedError

_EVERY_ADDRESS = ("0.0.0.0", "::")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    parser.add_argument("--ready-address", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    if arguments.ready_address:
        return serve(arguments.host, arguments.ready_address, arguments.port)
    address = free_address(arguments.host, arguments.port)
    _prepare(arguments.host, address, arguments.port)
    # Migrating loads the whole application, at some 70 MB. Supervising needs none of it, so the process starts afresh.
    words = [f"--host={arguments.host}", f"--port={arguments.port}", f"--ready-address={address}"]
    return os.execv(sys.executable, [sys.executable, "-P", "-m", "pilot", "serve", *words])


def _prepare(host: str, address: str, port: int) -> None:
    from django.db import connection

    from pilot.config.boot import boot

    boot()
    from pilot.access.services.first_admin import new_setup_code
    from pilot.upkeep.checks import advice, check_settings

    check_settings()
    for line in advice(is_exposed=not ip_address(address).is_loopback):
        print(f"pilot: {line}", file=sys.stderr, flush=True)
    if code := new_setup_code():
        link = f"{_public_site(host, port)}/setup/?code={code}"
        print(f"Create the first admin with this one-time link:\n  {link}", flush=True)
    connection.close()


def free_address(host: str, port: int) -> str:
    """The host's numeric address. granian shares a busy port with another granian silently, so this checks first."""
    if not 0 < port < 65536:
        raise RefusedError("invalid_port", "must be from 1 to 65535", "--port")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as fault:
        causes = {
            errno.EADDRINUSE: f"port {port} is in use; stop what uses it, or choose another --port",
            errno.EACCES: f"this user may not listen on port {port}; choose a --port from 1024 up",
        }
        message = causes.get(getattr(fault, "errno", 0), "--host is not an address of this machine; try 127.0.0.1")
        raise RefusedError("cannot_listen", message) from None
    return str(address[0])


def site(host: str, port: int) -> str:
    return f"http://{'127.0.0.1' if host in _EVERY_ADDRESS else _bracketed(host)}:{port}"


def _public_site(host: str, port: int) -> str:
    """Behind a TLS proxy, the server's own address only redirects."""
    from pilot.config.settings import PILOT

    names = [name for name in PILOT.allowed_hosts if not name.startswith(("*", "."))]
    return f"https://{names[0]}" if names and PILOT.behind_tls_proxy else site(host, port)


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _announce(host: str, address: str, port: int) -> None:
    """Once a request is answered, so that the address works when someone opens it."""
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    while True:
        with suppress(OSError, HTTPException), closing(HTTPConnection(reachable, port, timeout=60)) as server:
            server.request("HEAD", "/static/icon.svg")
            server.getresponse()
            break
        time.sleep(0.2)
    sys.stderr.write(f"pilot is at {_public_site(host, port)} (Ctrl-C stops it)\n")  # one write: children share it


def serve(host: str, address: str, port: int) -> int:
    from pilot.config.logs import capture_stray_output
    from pilot.config.settings import LOGGING, PILOT
    from pilot.config.supervisor import supervise

    logging.config.dictConfig(LOGGING)
    capture_stray_output()
    if host not in _EVERY_ADDRESS:
        os.environ["PILOT_ALLOWED_HOSTS"] = ",".join([*PILOT.allowed_hosts, _bracketed(host)])
    threading.Thread(target=_announce, args=(host, address, port), daemon=True).start()
    supervise({"web": ["-m", "pilot.config.webserver", address, str(port)], "worker": ["-m", "pilot", "worker"]})
    return 0
