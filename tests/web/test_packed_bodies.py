import gzip
import json
import tracemalloc

import pytest

from pilot.core.records.reports import MAX_BODY_BYTES
from tests.support.reports import observed, passed, run_ref

RECORD = json.dumps(observed("current")).encode()
PACKED = gzip.compress(RECORD)


@pytest.fixture
def post(api, client):
    def post(body, encoding="gzip", route="observations/", content_type="application/json"):
        headers = {"Authorization": f"Bearer {api.token('reporter')}", "Content-Encoding": encoding}
        return client.generic("POST", f"/api/v1/{route}", body, content_type, headers=headers)

    return post


def refusal(answer):
    return answer.status_code, answer.json()["errors"][0]["rule"]


@pytest.mark.parametrize(
    ("route", "record"),
    [
        ("observations/", observed("current")),
        ("events/", passed("claimed")),
        ("shadow-comparisons/", {"run": run_ref(), "fields": {"host": "a"}}),
    ],
)
def test_a_packed_report_is_the_same_report_as_a_plain_one(api, post, route, record):
    assert post(gzip.compress(json.dumps(record).encode()), route=route).json()["accepted"] == 1
    assert api.send(record, route)["duplicates"] == 1


def test_lines_that_were_packed_one_by_one_are_all_read(post):
    body = b"".join(gzip.compress(json.dumps(observed("current", run)).encode() + b"\n") for run in "abc")
    assert post(body, "GZip", content_type="application/x-ndjson").json()["accepted"] == 3


@pytest.mark.parametrize(
    "body",
    [PACKED[:20], PACKED[:-1], PACKED[:-8] + bytes(8), PACKED[:10] + b"\xff" * 40, PACKED + b"more", RECORD],
    ids=["cut short", "cut in the trailer", "wrong checksum", "garbled", "with a tail", "not gzip"],
)
def test_what_is_not_whole_gzip_stores_nothing(api, post, body):
    assert refusal(post(body)) == (400, "invalid_gzip")
    assert api.rows("runs/") == []


@pytest.mark.parametrize("encoding", ["br", "deflate", "zstd", "gzip, gzip"])
def test_another_encoding_is_refused_by_name(post, encoding):
    assert refusal(post(PACKED, encoding)) == (415, "unsupported_encoding")


def test_identity_is_no_encoding(post):
    assert post(RECORD, "identity").json()["accepted"] == 1


def test_the_limit_is_on_the_unpacked_body(post):
    assert post(gzip.compress(RECORD.ljust(MAX_BODY_BYTES), 1)).json()["accepted"] == 1
    assert refusal(post(gzip.compress(RECORD.ljust(MAX_BODY_BYTES + 1), 1))) == (413, "body_too_large")


def test_a_body_of_a_gigabyte_is_unpacked_no_further_than_the_limit(post):
    bomb = gzip.compress(b" " * 2**20) * 1024 + b"a tail that is never reached"
    post(PACKED)
    tracemalloc.start()
    try:
        answer = post(bomb)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert refusal(answer) == (413, "body_too_large")
    assert peak < 4 * MAX_BODY_BYTES


@pytest.mark.parametrize("route", ["observations/", "intakes/", "versions/"])
def test_a_small_body_that_unpacks_to_millions_of_values_is_refused(post, route):
    assert refusal(post(gzip.compress(b"[" + b"{}," * 5 * 2**20, 1), route=route)) == (413, "too_many_values")
