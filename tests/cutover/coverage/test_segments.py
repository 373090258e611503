"""Tags: a small broken kind of input is found, named and holds the gate."""

import re
from html import unescape

import pytest

from pilot.core.segments import MOST_KEYS, MOST_VALUES, SegmentCounts, explanations
from pilot.runs.triage.explaining import finding
from tests.cutover.history import WHY, check_of, import_rows, make_ready, unmet
from tests.support.reports import ago, both, observed


def orders(count=600):
    """One in 60 is a refund, for which the shadow's cents are lower by 1 to 3."""
    reports = []
    for n in range(count):
        tags = {"kind": "refund" if n % 60 == 7 else "sale", "region": ("eu", "us", "apac")[n % 7 % 3]}
        shadow = {"fields": {"cents": n - (1 + n // 60 % 3) * (n % 60 == 7)}, "tags": {}}
        reports += both(f"o{n}", shadow, tags=tags, fields={"cents": n}, observed_at=ago(days=14, minutes=-1 - n))
    return reports


def segments(api):
    rows = api.get(f"automations/{api.one('automations/')['id']}/segments/")["results"]
    return {(row["key"], row["value"]): (row["compared"], row["mismatches"], row["missing_shadow"]) for row in rows}


def test_a_small_broken_segment_is_explained_and_fails_its_check(api, signed_in):
    api.send(orders())
    divergence = api.one("divergences/")
    assert divergence["explained_by"] == [
        {"key": "kind", "value": "refund", "runs": 10, "share": 1, "baseline_share": 0}
    ]
    assert divergence["deltas"] == [
        {"key": "cents", "runs": 10, "min": -3, "median": -2, "max": -1, "higher": 0, "lower": 10}
    ]
    sentence = "100% of these runs have kind = refund, against 0% of the others; cents is always lower, by 1 to 3."
    assert sentence == divergence["finding"] and sentence in signed_in().get(f"/divergences/{divergence['id']}/").text
    assert (segments(api)["kind", "refund"], segments(api)["kind", "sale"]) == ((10, 10, 0), (590, 0, 0))
    found = check_of(api, "segments")
    assert found["state"] == "fail" and "kind = refund, in 10 of 10 runs" in found["detail"]


def test_each_figure_of_the_table_lists_its_runs(api, signed_in):
    api.send([*orders(70), observed("current", "alone", tags={"kind": "sale"})])
    page = signed_in("viewer").get(f"/automations/{api.one('automations/')['id']}/segments/").text
    links = re.findall(r'<a href="/runs/\?([^"]*tag=[^"]*)">(\d+)</a>', page)
    assert len(links) >= 8
    for query, count in links:
        assert len(api.get(f"runs/?{unescape(query)}&page_size=500")["results"]) == int(count), query


def test_a_run_has_its_current_sides_tags_and_the_shadows_for_other_keys(api):
    api.send(observed("current", status="running", tags={"region": "eu"}, observed_at=ago(hours=2)))
    api.send(both(shadow={"tags": {"region": "us", "engine": "new"}}))
    assert (api.run()["tags"], api.run()["verdict"]) == ({"engine": "new", "region": "eu"}, "match")
    assert [len(api.rows("runs/", tag=tag)) for tag in ("region:eu", "region:us")] == [1, 0]
    assert b"engine:new region:eu" in b"".join(api.call("GET", "runs/export/?format=csv").streaming_content)


@pytest.mark.parametrize(
    "tags", [{"to": "a@example.com"}, {"password": "hunter"}, {"n": 1}, {"a": ""}, {f"k{n}": "v" for n in range(11)}]
)
def test_tags_are_screened_and_bounded(api, tags):
    assert api.post("observations/", observed("current", tags=tags)).json()["errors"][0]["field"].startswith("tags")


def test_further_values_share_a_group_further_keys_are_not_counted_and_a_withdrawal_makes_room(api):
    rows = [one for n in range(MOST_VALUES + 5) for one in both(f"r{n}", tags={"id": f"v{n}", f"k{n}": "x"})]
    api.send(both("posted"))
    route = import_rows(api, rows)
    counted = segments(api)
    assert (len({key for key, _ in counted}), counted["id", None]) == (MOST_KEYS, (5, 0, 0))
    assert [len(api.rows("runs/", tag=tag)) for tag in ("id:", "id:v104", "k104:x")] == [5, 1, 1]
    api.ok("DELETE", route, WHY)
    api.send(both("later", tags={"region": "eu", "id": "v104"}))
    assert segments(api) == {("region", "eu"): (1, 0, 0), ("id", "v104"): (1, 0, 0)}


def test_a_segment_that_the_shadow_never_ran_holds_the_gate_until_it_is_waived(api, signed_in):
    pk = make_ready(api)
    api.configure({"policy": {"min_coverage": 0.5}})
    api.send([observed("current", f"x{n}", tags={"kind": "chargeback"}) for n in range(5)])
    assert unmet(api) == {"segments": "insufficient"} and "kind = chargeback" in check_of(api, "segments")["detail"]
    signed_in().post(f"/automations/{pk}/waive/", WHY | {"tag": "kind:chargeback"})
    assert unmet(api) == {}


def test_a_finding_says_when_its_shares_leave_out_runs_with_no_such_tag():
    regions = [SegmentCounts("region", "eu", 20, 20), SegmentCounts("region", "us", 80, 0)]
    said = "100% of these runs have region = eu, against 0% of the others"
    assert finding(explanations(regions, 20, 100), []) == f"{said}."
    assert finding(explanations(regions, 500, 2000), []) == f"{said}, among runs with the tag region."
