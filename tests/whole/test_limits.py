"""Each limit, over a real connection: what is at the limit is taken, and what is past it gets a readable refusal."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.support.reports import observed, step, unique

MIB = 2**20


@pytest.fixture
def server(two_processes):
    return two_processes


def connect(server):
    return closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30))


def post(server, address, body, token=None):
    """As the simplest clients do it: all of the body goes out before anything is read."""
    with connect(server) as connection:
        headers = {"Authorization": f"Bearer {token or server.token('operator')}", "Content-Type": "application/json"}
        connection.request("POST", address, body, headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


def padded(size):
    return json.dumps(observed("current", project=unique())).encode().ljust(size)


@pytest.mark.parametrize("sent", [bytes, lambda body: iter([body])], ids=["with its length", "chunked"])
def test_a_body_may_have_16_mib(server, sent):
    assert post(server, "/api/v1/observations/", sent(padded(16 * MIB)))[0] == 200
    for size in (16 * MIB + 1, 48 * MIB):
        status, text = post(server, "/api/v1/observations/", sent(padded(size)))
        assert status == 413 and "16 MiB" in text


def test_a_body_that_is_declared_too_large_is_refused_before_any_of_it_is_sent(server):
    with connect(server) as connection:
        connection.request("POST", "/api/v1/observations/", headers={"Content-Length": str(20 * MIB)})
        answer = connection.getresponse()
        assert (answer.status, json.load(answer)["errors"][0]["rule"]) == (413, "body_too_large")


def test_a_sender_of_a_large_body_can_read_any_other_refusal_too(server):
    assert post(server, "/api/v1/observations/", padded(15 * MIB), token="revoked")[0] == 401
    assert post(server, "/login/", padded(20 * MIB))[0] == 413
    assert post(server, "/login/", iter([padded(20 * MIB)]))[0] == 413


def test_a_request_may_have_10000_records(server):
    record = observed("current", project=unique())
    assert server.send([record] * 10_000)["duplicates"] == 9_999
    for body, kind in (([record] * 10_001, "application/json"), (b"{}\n" * 10_001, "application/x-ndjson")):
        answer = server.post("observations/", body, content_type=kind)
        assert answer.status_code == 413 and "10,000" in answer.text


@pytest.mark.parametrize(
    ("key", "limit", "make"),
    [
        ("steps", 1000, lambda n: [step(f"s{each}") for each in range(n)]),
        ("steps", 200, lambda n: [step("é" * n)]),
        ("fields", 100, lambda n: {f"f{each}": 1 for each in range(n)}),
        ("fields", 512, lambda n: {"note": "é" * n}),
        ("evidence_refs", 1000, lambda n: [f"r{each}" for each in range(n)]),
        ("input_ref", 200, lambda n: "é" * n),
        ("attempt_count", 2**31 - 1, lambda n: n),
    ],
)
def test_a_record_past_a_limit_is_refused_by_field_and_number(server, key, limit, make):
    records = [observed("current", str(n), unique(), **{key: make(n)}) for n in (limit, limit + 1)]
    answer = server.ok("POST", "observations/", records)
    [error] = answer["errors"]
    assert (answer["accepted"], error["index"]) == (1, 1)
    assert error["field"].startswith(key) and str(limit) in error["message"].replace(",", "")


def test_an_objective_may_have_8192_bytes(server):
    intake = {"project_id": unique(), "kind": "objective_text"}
    assert server.post("intakes/", intake | {"objective_text": "é" * 4096}).status_code == 201
    assert "8192" in server.post("intakes/", intake | {"objective_text": "é" * 4096 + "e"}).text.replace(",", "")


def laughs():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 14)]
    return "\n".join(["l0: &l0 x", *levels, "steps: [{id: a, input: *l13}]"])


@pytest.mark.parametrize(
    ("filename", "source"),
    [
        ("aliases.yaml", laughs()),
        ("deep.yaml", "steps: " + "{a: " * 40_000),
        ("deep.json", '{"steps": ' + "[" * 200_000),
        ("deep.toml", "steps = " + "[" * 200_000),
        ("deep.bpmn", "<definitions>" + "<subProcess>" * 40_000),
        ("entities.bpmn", '<!DOCTYPE d [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><definitions>&b;</definitions>'),
        ("large.yaml", "steps: [{id: a}]\n" + "# padding\n" * MIB),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_definition_past_a_limit_is_unreadable(server, filename, source):
    answer = server.post("versions/", {"project_id": unique(), "workflow": "w", "filename": filename, "source": source})
    assert answer.status_code == 400 and answer.json()["errors"][0]["message"]


@pytest.mark.parametrize("body", [b"[" * MIB, b'{"a":' * 100_000, b"9" * MIB, b"\xff\xfe\x00"], ids=range(4))
@pytest.mark.parametrize("route", ["observations/", "decisions/"])
def test_a_body_that_would_exhaust_a_parser_is_refused(server, route, body):
    answer = server.post(route, body)
    assert answer.status_code == 400 and answer.json()["errors"][0]["message"]


def test_an_oversized_query_is_refused_or_cut_down(server):
    assert server.call("GET", "runs/?" + "a=1&" * 2000).status_code == 400
    assert server.call("GET", f"runs/{10**30}/").status_code == 404
    assert len(server.get("runs/?page_size=1000000")["results"]) <= 500
