import csv
import io
import json

import pytest
from django.db import OperationalError

from pilot.sources import exports
from pilot.storage.keyset import Listing
from tests.support.reports import ago, both, observed


def body(response):
    assert response.status_code == 200
    return b"".join(response.streaming_content).decode()


def table(response, **dialect):
    return list(csv.DictReader(io.StringIO(body(response), newline=""), **dialect))


def test_json_lines_hold_what_the_api_says_of_each_run(api):
    api.send([*both("a"), *both("b", {"fields": {"rows": 13}}, fields={"rows": "12"}), observed("current", "c")])
    rows = [json.loads(line) for line in body(api.call("GET", "runs/export/?format=jsonl")).splitlines()]

    assert [row["id"] for row in rows] == [row["id"] for row in api.rows("runs/")]
    for row in rows:
        detail = api.get(f"runs/{row['id']}/")
        shared = row.keys() & detail.keys()
        assert {"verdict", "time", "differences"} <= shared
        assert {key: row[key] for key in shared} == {key: detail[key] for key in shared}


def test_a_csv_has_a_row_for_each_run_that_matches_the_filters(api):
    api.send([*both("a"), *both("größe,1", {"status": "failed", "fields": {"rows": 13}}, duration_ms=1500)])
    response = api.call("GET", "runs/export/?verdict=mismatch", role="viewer")

    (row,) = table(response)
    assert response["Content-Disposition"] == 'attachment; filename="runs.csv"'
    assert tuple(row) == exports.COLUMNS
    assert (row["run_id"], row["verdict"], row["current_duration_ms"]) == ("größe,1", "mismatch", "1500")
    assert row["differences"] == 'status: "completed" -> "failed" | fields.rows: null -> 13'


def test_an_excused_difference_says_so(api, finish_jobs):
    api.send(both("a", {"attempt_count": 2}))
    api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": "attempt_count", "reason": "Retries"})
    finish_jobs()
    (row,) = table(api.call("GET", "runs/export/"))
    assert (row["verdict"], row["differences"]) == ("excused", "attempt_count: 0 -> 2 (excused by rule)")


def test_no_cell_begins_like_a_formula_whichever_separator_a_spreadsheet_uses(api):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "＝1", "a;=1+1"]
    api.send([record for name in names for record in both(name, {"status": "=2", "fields": {"x": "; =3"}})])

    exported = {row["run_id"] for row in table(api.call("GET", "runs/export/"))}
    assert exported == {"'=1+1", "'+1", "'-1", "'@SUM(A1)", "'＝1", "a;'=1+1"}
    text = body(api.call("GET", "runs/export/"))
    for separator in ",;":
        cells = [cell.strip() for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))] == []
    lines = body(api.call("GET", "runs/export/?format=jsonl")).splitlines()
    assert {json.loads(line)["run_id"] for line in lines} == set(names)


def test_a_cell_stays_within_what_a_spreadsheet_can_hold(api):
    api.send(both("a", {"fields": {f"f{number}": "x" * 500 for number in range(100)}}))
    (row,) = table(api.call("GET", "runs/export/"))
    listed = row["differences"].count(" -> ")
    assert len(row["differences"]) < 32_767
    assert row["differences"].endswith(f"| {100 - listed} more, which JSON Lines lists")


def test_it_streams_every_run_once_with_a_few_queries_a_batch(api, monkeypatch, django_assert_max_num_queries):
    monkeypatch.setattr(exports, "_BATCH", 10)
    same_time = ago(hours=1)
    api.send([observed("current", f"r{number}", observed_at=same_time) for number in range(25)])
    response = api.call("GET", "runs/export/?format=jsonl")
    with django_assert_max_num_queries(7):
        chunks = list(response.streaming_content)
    assert [chunk.count(b"\n") for chunk in chunks] == [10, 10, 5]
    assert len({json.loads(line)["run_id"] for line in b"".join(chunks).splitlines()}) == 25


def test_an_export_that_is_cut_short_says_so(api, monkeypatch):
    def fail(*arguments):
        raise OperationalError

    api.send(both())
    response, chunks = api.call("GET", "runs/export/"), []
    monkeypatch.setattr(Listing, "after", fail)
    with pytest.raises(OperationalError):
        chunks.extend(response.streaming_content)
    assert b"incomplete" in chunks[-1]


def test_it_holds_only_the_callers_projects_and_needs_a_reader(api, signed_in):
    api.send([*both(project="shop"), *both(project="depot")])
    limited = api.token("viewer", "depot")

    assert [row["project_id"] for row in table(api.call("GET", "runs/export/", token=limited))] == ["depot"]
    assert table(api.call("GET", "runs/export/?project_id=shop", token=limited)) == []
    assert api.call("GET", "runs/export/", role="reporter").status_code == 403
    assert api.call("GET", "runs/export/", token="").status_code == 401
    assert api.call("GET", "runs/export/?format=xlsx").status_code == 400
    download = body(signed_in("viewer", "depot").get("/runs/export/?format=csv"))
    assert download == "\ufeff" + body(api.call("GET", "runs/export/", token=limited))
