"""The receiver speaks OTLP/HTTP. OpenTelemetry's own classes write the requests and read the answers."""

import gzip
import json
import random
import tracemalloc

import pytest
from django.test import Client
from google.protobuf.json_format import Parse
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from pilot.core.errors import RefusedError, TooLargeError
from pilot.formats import traces
from pilot.formats.traces import protobuf
from pilot.formats.traces.sent import runs_and_steps
from pilot.formats.traces.spans import screened
from tests.support.queries import statements
from tests.support.traces import AN_HOUR_AGO, PROTOBUF, ROUTE, as_protobuf, export, send, span

JSON = "application/json"
in_both_encodings = pytest.mark.parametrize("kind", [JSON, PROTOBUF])


def encoded(request, kind):
    return as_protobuf(request) if kind == PROTOBUF else json.dumps(request).encode()


def decoded(answer, kind, message):
    assert answer.headers["Content-Type"] == kind
    return message.FromString(answer.content) if kind == PROTOBUF else Parse(answer.content, message())


def a_run(**values):
    return span(**{"project_id": "shop", "side": "shadow", "run_id": "run-1"} | values)


@in_both_encodings
def test_a_gzipped_span_becomes_an_observation(api, kind):
    run = span(failed=True, run_id="run-1", side="shadow", **{"fields.n": 2**63 - 1, "fields.é": "ü", "tags.tier": 2})
    resource = {"project_id": "shop", "side": "current", "/service.version": "7", "fields.n": 1, "fields.dry": False}
    headers = {"Authorization": f"Bearer {api.token('reporter')}", "Content-Encoding": "gzip"}
    body = gzip.compress(encoded(export([run], **resource), kind))

    answer = Client().post(
        f"/api/v1/{ROUTE}", body, f"{kind}; charset=utf-8" if kind == JSON else kind, headers=headers
    )

    assert answer.status_code == 200
    assert not decoded(answer, kind, ExportTraceServiceResponse).HasField("partial_success")
    shadow = api.run()["shadow"]
    assert (shadow["status"], shadow["duration_ms"], shadow["workflow_version"]) == ("failed", 100_000, "7")
    assert (shadow["fields"], shadow["tags"]) == ({"n": 2**63 - 1, "é": "ü", "dry": False}, {"tier": "2"})
    assert (shadow["run"]["automation_id"], shadow["run"]["trace_id"]) == ("billing", run["traceId"])


@in_both_encodings
def test_a_partial_success_counts_the_rejected_spans_and_costs_no_other(api, kind):
    request = export([a_run(), *(a_run(side="") for _ in range(130)), span("other")])

    answer = api.post(ROUTE, encoded(request, kind), content_type=kind)

    partial = decoded(answer, kind, ExportTraceServiceResponse).partial_success
    assert (answer.status_code, partial.rejected_spans) == (200, 130)
    assert partial.error_message == "pilot.side: is required (required)"
    assert api.run()["shadow"]["status"] == "completed"


@in_both_encodings
def test_an_empty_request_succeeds_and_other_spans_write_nothing(api, kind):
    others = export([span("GET", **{"/note": "pilot.run_id"}) for _ in range(50)], project_id="shop", side="shadow")
    headers = {"Authorization": f"Bearer {api.token('reporter')}", "Content-Type": kind}
    with statements() as queries:
        for body in (b"", encoded(others, kind)):
            answer = Client().post(f"/api/v1/{ROUTE}", body, kind, headers=headers)
            assert (answer.status_code, answer.content) == (200, b"{}" if kind == JSON else b"")
    assert [query for query in queries if "sources_" in query or "runs_" in query] == []


@in_both_encodings
def test_a_failure_is_a_status_in_the_requests_encoding(api, kind):
    whole = encoded(export([a_run()]), kind)
    for status, words, body, how in [
        (400, "invalid_", whole[:-9], {}),
        (400, "invalid_", b"<html>zq5marker</html>", {}),
        (401, "token", whole, {"token": ""}),
        (403, "role_too_small", whole, {"role": "viewer"}),
        (413, "16 MiB", b" " * (16 * 2**20 + 1), {}),
        (413, "16 MiB", b" " * 18 * 2**20, {}),
    ]:
        answer = api.post(ROUTE, body, content_type=kind, **how)
        message = decoded(answer, kind, Status).message
        assert (answer.status_code, words in message, "zq5marker" in message) == (status, True, False), message
    assert api.post(ROUTE, whole, content_type="application/grpc").status_code == 415
    assert api.rows("runs/") == []


def test_json_is_read_as_writers_really_spell_it(api):
    run = a_run() | {"status": {"code": "STATUS_CODE_ERROR"}, "parentSpanId": None, "futureKey": [1]}
    run |= {"traceId": "AB" * 16, "endTimeUnixNano": AN_HOUR_AGO + 1}
    run["attributes"] += [
        {"key": "pilot.fields.count", "value": {"intValue": 3}},
        {"key": "pilot.fields.share", "value": {"doubleValue": "0.5"}},
        {"key": "pilot.fields.none", "value": {}},
    ]
    step = span(trace="ab" * 16, at=(0, 0), **{"/cicd.pipeline.task.name": "Run tests"})

    assert send(api, step, run) is None

    shadow = api.run()["shadow"]
    assert (shadow["status"], shadow["fields"]) == ("failed", {"count": 3, "share": 0.5, "none": None})
    assert (shadow["duration_ms"], shadow["steps"][0]["step_id"]) == (0.000001, "Run tests")


@in_both_encodings
def test_a_damaged_body_is_read_or_refused_and_never_crashes(kind):
    run = a_run(**{"fields.a": 1.5, "fields.b": -1, "fields.c": True, "tags.d": ["x"]})
    whole, dice, refused = encoded(export([run, span(under=run, step_id="s")]), kind), random.Random(1), 0
    for _ in range(1500):
        body = bytearray(whole)
        body[dice.randrange(len(body))] = dice.randrange(256)
        try:
            for sent in runs_and_steps(traces.encoding_of(kind).spans(bytes(body))):
                screened(sent, AN_HOUR_AGO + 10**12)[0].as_json()
        except RefusedError:
            refused += 1
    assert 100 < refused < 1500


def test_a_body_of_empty_spans_is_refused_in_constant_memory(monkeypatch):
    monkeypatch.setattr(protobuf, "MAX_VALUES", 20_000)
    body = protobuf._sized(0x0A, protobuf._sized(0x12, b"\x12\x00" * 8_000_000))
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError, match="too_many_values"):
            runs_and_steps(protobuf.spans(body))
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_small_request_cannot_stand_for_a_huge_one(api):
    fields = {f"fields.f{n}": "x" * 500 for n in range(100)}
    for count, resource, rule in [(400, fields, "body_too_large"), (10_001, {}, "too_many_records")]:
        answer = api.post(ROUTE, export([{}] * count, run_id="run-1", **resource))
        assert (answer.status_code, rule in answer.json()["message"]) == (413, True)
