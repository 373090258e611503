import pytest

from pilot.runs.models import StoredObservation
from tests.runs.calls import readiness
from tests.support.reports import ago, both, observed

LEAK = {"safe_summary": "at /srv/app"}


def test_a_refused_side_is_missing_at_once_and_dated_at_receipt_until_it_has_a_result(api, signed_in):
    api.send(observed("current", observed_at=ago(days=30)))
    api.post("observations/", observed("shadow", observed_at=ago(days=30), **LEAK))
    api.send(observed("shadow", status="running", observed_at=ago(days=30)))
    run = api.run()
    assert [(refusal["side"], refusal["rule"]) for refusal in run["refused"]] == [("shadow", "absolute_path")]
    assert readiness(api, "missing_shadow", "refused", "coverage check") == [1, 1, "fail"]
    page = signed_in("viewer").get(f"/runs/{run['id']}/").text
    assert "absolute_path" in page and "/srv/app" not in page

    api.send(observed("shadow"))
    assert readiness(api, "matches", "refused") == [1, 0]


def test_a_pair_that_is_refused_whole_is_a_missing_run_with_no_report(api):
    api.send(both())
    api.post("observations/", both("refused", **LEAK))
    assert (api.run("refused")["verdict"], StoredObservation.objects.count()) == ("missing_shadow", 2)


@pytest.mark.parametrize(
    "names", [{"automation": "typo"}, {"project": "bank"}, {"run": "/srv/run"}, {"side": "both"}], ids=str
)
def test_a_refusal_needs_a_known_automation_of_the_tokens_own_and_a_valid_run_and_side(api, names):
    api.send(both() + both(project="bank"))
    record = observed(**{"side": "shadow", "run": "new"} | names, **LEAK)
    assert api.post("observations/", record, token=api.token("reporter", "shop")).status_code == 400
    assert [row["verdict"] for row in api.rows("runs/")] == ["match", "match"]
    assert len(api.rows("automations/")) == 2
