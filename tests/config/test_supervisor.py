import json
import os
import signal
from contextlib import suppress

import httpx

from tests.support.processes import family
from tests.support.site import wait_for


def children(site, parent, word):
    return {
        pid for pid, (its_parent, words) in family(site.process.pid).items() if its_parent == parent and word in words
    }


def is_healthy(site):
    with suppress(httpx.TransportError):
        return site.call("GET", "/healthz?require=worker").is_success


def test_whatever_dies_is_replaced_and_sigterm_leaves_nothing_behind(site):
    site.start()
    supervisor = site.process.pid
    wait_for(lambda: "worker started" in site.log.read_text() and f"pilot is at {site.url}" in site.log.read_text())
    [worker], [granian] = children(site, supervisor, "worker"), children(site, supervisor, "webserver")
    web_processes = children(site, granian, "")
    assert web_processes

    os.kill(worker, signal.SIGKILL)
    os.kill(granian, signal.SIGKILL)

    wait_for(lambda: not web_processes & family(supervisor).keys())
    wait_for(lambda: site.log.read_text().count("worker started") == 2 and is_healthy(site))
    restarts = [json.loads(line) for line in site.log.read_text().splitlines() if "restarting a child" in line]
    assert {(line["child"], line["exit"]) for line in restarts} == {("worker", -9), ("web", -9)}

    site.process.terminate()
    assert site.process.wait(20) == 0
    assert family(supervisor) == {}


def test_a_killed_supervisor_leaves_nothing_behind(site):
    site.env["PILOT_WEB_PROCESSES"] = "2"
    site.start()
    assert len(family(site.process.pid)) >= 5
    site.process.kill()
    wait_for(lambda: family(site.process.pid) == {})
